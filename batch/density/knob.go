package density

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/ogive-project/ogive/batch/learn"
)

var env = func() map[string]string {
	m := map[string]string{}
	for _, e := range os.Environ() {
		if k, v, _ := strings.Cut(e, "="); strings.HasPrefix(k, "D_") {
			m[k[2:]] = v
		}
	}
	return m
}()

func K(name string, v float64) float64 {
	if s := env[name]; s != "" {
		v, _ = strconv.ParseFloat(s, 64)
	}
	return v
}

func pick(name string, c ...candidate) []candidate {
	s := os.Getenv("D_" + name)
	if s == "" {
		return c
	}
	c = nil
	for _, w := range strings.Split(s, ",") {
		p := strings.Split(w+":0:0:0:0", ":")
		size, _ := strconv.Atoi(p[1])
		leaf, _ := strconv.Atoi(p[2])
		rounds, _ := strconv.Atoi(p[3])
		rate, _ := strconv.ParseFloat(p[4], 64)
		c = append(c, candidate{Learner: p[0], Params: learn.Params{Size: size, MinLeaf: leaf, Rounds: rounds, Rate: rate}, Settings: strings.TrimPrefix(w, p[0])})
	}
	return c
}

var Times = map[string]float64{}
var timesMutex sync.Mutex

func cpu() float64 {
	var r syscall.Rusage
	syscall.Getrusage(0, &r)
	return float64(r.Utime.Nano()+r.Stime.Nano()) / 1e9
}

func trace(name string, e *entry, k int) func() {
	t := cpu()
	return func() {
		timesMutex.Lock()
		Times[fmt.Sprint(name, ".", e.Learner[:1], e.Settings[:min(2, len(e.Settings))])] += cpu() - t
		timesMutex.Unlock()
	}
}
