"""The six copula families in arbitrary precision, by their textbook formulas.

Every family is exchangeable. h(u, v) is P(V <= v | U = u), and inverse(u, p) is the v at which h is p.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from mpmath import exp, expm1, log, log1p, mp, mpf, pi, sqrt
from mpmath.calculus.quadrature import GaussLegendre

DIGITS = 70
mp.dps = DIGITS
NODES = GaussLegendre(mp).calc_nodes(4, 200)


def solve(f: Callable[[mpf], mpf], lo: float, hi: float) -> mpf:
    """Find the root of f by bisection, and polish it by the secant method."""
    a, b = mpf(lo), mpf(hi)
    positive = f(a) > 0
    assert positive != (f(b) > 0)
    for _ in range(22):
        middle = (a + b) / 2
        a, b = (middle, b) if (f(middle) > 0) == positive else (a, middle)
    return mp.findroot(f, (a, b), solver="secant", tol=mpf(10) ** (20 - 2 * mp.dps), verify=False)


def t_cdf(x: mpf, nu: mpf) -> mpf:
    tail = mp.betainc(nu / 2, 0.5, 0, nu / (nu + x * x), regularized=True) / 2
    return tail if x <= 0 else 1 - tail


@cache
def t_quantile(p: mpf, nu: mpf) -> mpf:
    if p >= 0.5:
        return mpf(0) if p == 0.5 else -t_quantile(1 - p, nu)
    return -exp(solve(lambda s: log(t_cdf(-exp(s), nu) / p), -6, 40))


@cache
def normal_quantile(p: mpf) -> mpf:
    with mp.workdps(DIGITS + 20):
        return sqrt(2) * mp.erfinv(2 * p - 1)


def plackett(x: mpf, y: mpf, rho: mpf, decay: Callable[[mpf], mpf]) -> mpf:
    """Integrate an elliptical cdf's derivative in s = atanh(rho) from rho = -1, so that no term is negative."""

    def integrand(s: mpf) -> mpf:
        t = exp(s)
        return decay(((x + y) ** 2 * (1 + t**-2) + (x - y) ** 2 * (1 + t**2)) / 4) * t / (1 + t * t)

    def piece(a: mpf, b: mpf) -> tuple[mpf, mpf, mpf]:
        return a, b, (b - a) / 2 * sum(w * integrand((a + b + (b - a) * z) / 2) for z, w in NODES)

    with mp.workdps(50):
        edges = [mp.atanh(rho) - d for d in (110, 64, 32, 16, 8, 4, 2, 1, 1 / 4, 1 / 16, 1 / 128, 1 / 1024, 0)]
        pieces = [piece(a, b) for a, b in pairwise(edges)]
        tolerance, total = sum(p[2] for p in pieces) * mpf("1e-32"), mpf(0)
        while pieces:
            a, b, whole = pieces.pop()
            if whole >= tolerance / 10**8:
                halves = [piece(a, (a + b) / 2), piece((a + b) / 2, b)]
                finer = halves[0][2] + halves[1][2]
                if abs(finer - whole) >= tolerance:
                    pieces += halves
                    continue
                whole = finer
            total += whole
    return total / pi


@dataclass
class Copula(ABC):
    theta: mpf
    nu: mpf = None

    @abstractmethod
    def pdf(self, u: mpf, v: mpf) -> mpf: ...
    @abstractmethod
    def cdf(self, u: mpf, v: mpf) -> mpf: ...
    @abstractmethod
    def h(self, u: mpf, v: mpf) -> mpf: ...
    @abstractmethod
    def inverse(self, u: mpf, p: mpf) -> mpf: ...
    @abstractmethod
    def tau(self) -> mpf: ...

    def tail(self, i: int, j: int) -> mpf:
        """Return the tail dependence in the corner where u tends to i and v to j."""
        return mpf(0)


class Gaussian(Copula):
    def pdf(self, u: mpf, v: mpf) -> mpf:
        x, y, r = normal_quantile(u), normal_quantile(v), self.theta
        return exp((2 * r * x * y - r * r * (x * x + y * y)) / (2 * (1 - r * r))) / sqrt(1 - r * r)

    def cdf(self, u: mpf, v: mpf) -> mpf:
        x, y = normal_quantile(u), normal_quantile(v)
        return max(u + v - 1, 0) + plackett(x, y, self.theta, lambda q: exp(-q / 2) if q <= 1e12 else mpf(0))

    def h(self, u: mpf, v: mpf) -> mpf:
        return mp.ncdf((normal_quantile(v) - self.theta * normal_quantile(u)) / sqrt(1 - self.theta**2))

    def inverse(self, u: mpf, p: mpf) -> mpf:
        return mp.ncdf(normal_quantile(p) * sqrt(1 - self.theta**2) + self.theta * normal_quantile(u))

    def tau(self) -> mpf:
        return 2 * mp.asin(self.theta) / pi


class Student(Gaussian):
    def pdf(self, u: mpf, v: mpf) -> mpf:
        r, n = self.theta, self.nu
        x, y = t_quantile(u, n), t_quantile(v, n)
        scale = mp.gamma(n / 2 + 1) * mp.gamma(n / 2) / mp.gamma((n + 1) / 2) ** 2 / sqrt(1 - r * r)
        form = (x * x + y * y - 2 * r * x * y) / (n * (1 - r * r))
        return scale * (1 + form) ** (-(n + 2) / 2) * ((1 + x * x / n) * (1 + y * y / n)) ** ((n + 1) / 2)

    def cdf(self, u: mpf, v: mpf) -> mpf:
        x, y = t_quantile(u, self.nu), t_quantile(v, self.nu)
        return max(u + v - 1, 0) + plackett(x, y, self.theta, lambda q: (1 + q / self.nu) ** (-self.nu / 2))

    def spread(self, x: mpf) -> mpf:
        return sqrt((self.nu + x * x) * (1 - self.theta**2) / (self.nu + 1))

    def h(self, u: mpf, v: mpf) -> mpf:
        x = t_quantile(u, self.nu)
        return t_cdf((t_quantile(v, self.nu) - self.theta * x) / self.spread(x), self.nu + 1)

    def inverse(self, u: mpf, p: mpf) -> mpf:
        x = t_quantile(u, self.nu)
        return t_cdf(t_quantile(p, self.nu + 1) * self.spread(x) + self.theta * x, self.nu)

    def tail(self, i: int, j: int) -> mpf:
        r = self.theta if i == j else -self.theta
        return 2 * t_cdf(-sqrt((self.nu + 1) * (1 - r) / (1 + r)), self.nu + 1)


class Clayton(Copula):
    def pdf(self, u: mpf, v: mpf) -> mpf:
        t = self.theta
        return (1 + t) * (u * v) ** (-1 - t) * self.cdf(u, v) ** (1 + 2 * t)

    def cdf(self, u: mpf, v: mpf) -> mpf:
        return (u**-self.theta + v**-self.theta - 1) ** (-1 / self.theta)

    def h(self, u: mpf, v: mpf) -> mpf:
        return (self.cdf(u, v) / u) ** (1 + self.theta)

    def inverse(self, u: mpf, p: mpf) -> mpf:
        t = self.theta
        return (1 + u**-t * expm1(-t / (1 + t) * log(p))) ** (-1 / t)

    def tau(self) -> mpf:
        return self.theta / (self.theta + 2)

    def tail(self, i: int, j: int) -> mpf:
        return 2 ** (-1 / self.theta) if i == j == 0 else mpf(0)


class Gumbel(Copula):
    def logs(self, u: mpf, v: mpf) -> tuple[mpf, mpf, mpf]:
        x, y = -log(u), -log(v)
        return x, y, (x**self.theta + y**self.theta) ** (1 / self.theta)

    def pdf(self, u: mpf, v: mpf) -> mpf:
        t, (x, y, a) = self.theta, self.logs(u, v)
        return exp(x + y - a) * (x * y) ** (t - 1) * a ** (1 - 2 * t) * (a + t - 1)

    def cdf(self, u: mpf, v: mpf) -> mpf:
        return exp(-self.logs(u, v)[2])

    def h(self, u: mpf, v: mpf) -> mpf:
        x, _, a = self.logs(u, v)
        return exp(x - a) * (x / a) ** (self.theta - 1)

    def inverse(self, u: mpf, p: mpf) -> mpf:
        t, x = self.theta, -log(u)
        a = (t - 1) * mp.lambertw(x / (t - 1) * exp((x - log(p)) / (t - 1))).real
        return exp(-((a**t - x**t) ** (1 / t)))

    def tau(self) -> mpf:
        return 1 - 1 / self.theta

    def tail(self, i: int, j: int) -> mpf:
        return 2 - 2 ** (1 / self.theta) if i == j == 1 else mpf(0)


class Frank(Copula):
    def pdf(self, u: mpf, v: mpf) -> mpf:
        t = self.theta
        return -t * expm1(-t) * exp(-t * (u + v)) / (expm1(-t) + expm1(-t * u) * expm1(-t * v)) ** 2

    def cdf(self, u: mpf, v: mpf) -> mpf:
        t = self.theta
        return -log1p(expm1(-t * u) * expm1(-t * v) / expm1(-t)) / t

    def h(self, u: mpf, v: mpf) -> mpf:
        t = self.theta
        return exp(-t * u) * expm1(-t * v) / (expm1(-t) + expm1(-t * u) * expm1(-t * v))

    def inverse(self, u: mpf, p: mpf) -> mpf:
        t = self.theta
        return -log1p(p * expm1(-t) / (p + (1 - p) * exp(-t * u))) / t

    def tau(self) -> mpf:
        a = abs(self.theta)
        with mp.workdps(DIGITS + 20):
            if a < 2:
                debye = sum(mp.bernoulli(k) * a ** (k + 1) / mp.factorial(k + 1) for k in range(200))
            else:
                debye = pi**2 / 6 - sum(exp(-k * a) * (a * k + 1) / k**2 for k in range(1, int(220 / a) + 2))
            return mp.sign(self.theta) * (1 - 4 / a + 4 * debye / a**2)


class Joe(Copula):
    def union(self, u: mpf, v: mpf) -> mpf:
        a, b = (1 - u) ** self.theta, (1 - v) ** self.theta
        return a + b - a * b

    def pdf(self, u: mpf, v: mpf) -> mpf:
        t, s = self.theta, self.union(u, v)
        return s ** (1 / t - 2) * ((1 - u) * (1 - v)) ** (t - 1) * (t - 1 + s)

    def cdf(self, u: mpf, v: mpf) -> mpf:
        return 1 - self.union(u, v) ** (1 / self.theta)

    def h(self, u: mpf, v: mpf) -> mpf:
        t = self.theta
        return self.union(u, v) ** (1 / t - 1) * (1 - u) ** (t - 1) * (1 - (1 - v) ** t)

    def inverse(self, u: mpf, p: mpf) -> mpf:
        """Solve for w, the logit of (1 - v)^theta."""
        t = self.theta
        odds = (1 - u) ** -t - 1
        w = solve(lambda w: log((log1p(exp(w)) + (1 - 1 / t) * log1p(odds / (1 + exp(-w)))) / -log(p)), -1200, 60)
        return -expm1(-log1p(exp(-w)) / t)

    def tau(self) -> mpf:
        t = self.theta
        return 2 - pi**2 / 6 if t == 2 else 1 + 2 / (2 - t) * (mp.digamma(2) - mp.digamma(2 / t + 1))

    def tail(self, i: int, j: int) -> mpf:
        return Gumbel(self.theta).tail(i, j)
