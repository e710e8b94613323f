package console_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/streamtest"
)

// firefoxProbe opens pages in a frame, and posts "ok" or what went wrong. So the test needs no driver.
const firefoxProbe = `<iframe width=1200 height=800></iframe><script type=module>
	const frame = document.querySelector("iframe");
	const find = (selector) => frame.contentDocument.querySelector(selector);
	async function until(what, holds = () => find(what)) {
		for (const deadline = Date.now() + 60000; !holds(); await new Promise((resolve) => setTimeout(resolve, 50))) {
			if (Date.now() > deadline) throw new Error("never came: " + what + "\nThe page says: " + find("body").innerText);
		}
	}
	async function explore() {
		const outline = () => find("[aria-description=density] path")?.getAttribute("d");
		await until("a density", () => outline() && !outline().includes("NaN"));
		const [before, slider] = [outline(), find("[type=range]")];
		slider.value = slider.max;
		slider.dispatchEvent(new Event("input"));
		await until("another density", () => outline() !== before);
	}
	let verdict = "ok";
	try {
		frame.src = "/#/m";
		await explore();
		await until("the settings in the address", () => frame.contentWindow.location.hash.includes("set.x="));
		for (const [tab, part] of [["scores", "[aria-description=rows] circle"], ["fit", ".bar"], ["activity", ".events li"]]) {
			find("a[href='#/m/" + tab + "']").click();
			await until(part);
		}
		await until(".connection.live");
		frame.src = "/report";
		await until("#recording");
		await explore();
	} catch (error) {
		verdict = String(error);
	}
	fetch("/verdict", {method: "POST", body: verdict});
</script>`

// firefoxPrefs turn off what Firefox fetches by itself. Whatever is left goes to a proxy
// of the test's own, which refuses it. Loopback never goes through a proxy.
const firefoxPrefs = `
user_pref("network.proxy.type", 1);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.http_port", %[1]d);
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.ssl_port", %[1]d);
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("app.normandy.enabled", false);
user_pref("dom.push.connection.enabled", false);
user_pref("browser.startup.homepage_override.mstone", "ignore");
`

func findFirefox(t *testing.T) string {
	for _, name := range []string{"firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no Firefox is on PATH; install it to test the console in a second browser")
	return ""
}

func TestInFirefox(t *testing.T) {
	firefox, f := findFirefox(t), fixture{Env: streamtest.Start(t)}
	spec := streamtest.Spec()
	spec.Features = schemas.Names{"x"}
	f.Fit(t, "m", spec, streamtest.Rows(300, 1))
	must(t, f.Client.ObserveTable(t.Context(), "m", streamtest.Rows(30, 2)))
	report, verdict := f.writeReport(t, "m", nil), make(chan string, 1)
	address := framing(t, f.Env.HTTP(t, ""), firefoxProbe, map[string]http.HandlerFunc{
		"/report": func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, report) },
		"/verdict": func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // one that is cut short is not "ok"
			verdict <- string(body)
		},
	})
	refuser := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refuser.Close)

	// Firefox's helpers outlive it for a moment, and may still write here, which t.TempDir would take for a failure.
	profile, err := os.MkdirTemp("", "firefox")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(profile) })
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), fmt.Appendf(nil, firefoxPrefs, refuser.Listener.Addr().(*net.TCPAddr).Port), 0o600))
	cmd := exec.CommandContext(t.Context(), firefox, "--headless", "--no-remote", "--profile", profile, address+"/frames")
	cmd.Env = append(os.Environ(), "HOME="+profile, "MOZ_CRASHREPORTER_DISABLE=1")
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	select {
	case got := <-verdict:
		if got != "ok" {
			t.Error(got)
		}
	case <-time.After(4 * time.Minute):
		t.Error("Firefox gave no verdict")
	}
}
