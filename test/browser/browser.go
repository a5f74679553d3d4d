// Package browser drives headless Chromium for tests, using the DevTools protocol over a pair of pipes. The tests need
// only a few calls, which is too few to justify a dependency.
package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"patchbay.dev/patchbay/internal/demo/sandbox"
	"patchbay.dev/patchbay/test/harness"
)

// EnvChromium names the browser to run, if it is not on PATH.
const EnvChromium = "PATCHBAY_CHROMIUM"

// Page is one tab of a browser that is stopped when the test ends. The test fails if the page throws an exception or
// logs an error, such as a Content Security Policy violation.
type Page struct {
	t        *testing.T
	process  *sandbox.Process
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int
	// Requests are the URLs that the page has asked for.
	Requests []string
}

type params map[string]any

// Start starts a browser with a blank page of 1440 by 900.
func Start(t *testing.T) *Page {
	t.Helper()
	dir, remove, err := sandbox.TempDir()
	harness.Must(t, err)
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + filepath.Join(dir, "profile"), "--disable-gpu",
		"--disable-dev-shm-usage", "--no-first-run", "--disable-quic", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses root without it
	}
	browserIn, commands, err := os.Pipe()
	harness.Must(t, err)
	defer browserIn.Close()
	replies, browserOut, err := os.Pipe()
	harness.Must(t, err)
	defer browserOut.Close()
	cmd := exec.CommandContext(context.Background(), findChromium(t), append(args, "about:blank")...)
	cmd.ExtraFiles = []*os.File{browserIn, browserOut}
	process, err := sandbox.StartProcess(cmd, filepath.Join(dir, "chromium.log"))
	harness.Must(t, err)
	t.Cleanup(func() {
		// Chromium exits when its pipe closes, and may still be writing its profile as it does.
		_, _ = commands.Close(), replies.Close()
		_, _ = process.Stop(10*time.Second), remove()
	})

	p := &Page{t: t, process: process, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	target := call[struct{ TargetID string }](p, "Target.createTarget", params{"url": "about:blank"})
	p.session = call[struct{ SessionID string }](p, "Target.attachToTarget",
		params{"targetId": target.TargetID, "flatten": true}).SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		p.do(domain+".enable", nil)
	}
	p.do("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	p.Resize(1440, 900)
	return p
}

func findChromium(t *testing.T) string {
	for _, name := range []string{os.Getenv(EnvChromium), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("this test needs chromium on PATH, or its path in %s", EnvChromium)
	return ""
}

func (p *Page) do(method string, arguments params) {
	p.t.Helper()
	call[struct{}](p, method, arguments)
}

// call sends a command, and handles the events that arrive before its reply.
func call[T any](p *Page, method string, arguments params) (result T) {
	p.t.Helper()
	p.lastID++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{p.lastID, p.session, method, arguments})
	harness.Must(p.t, err)
	_, err = p.commands.Write(append(request, 0))
	harness.Must(p.t, err)
	harness.Must(p.t, p.replies.SetReadDeadline(time.Now().Add(harness.Timeout)))
	for {
		data, err := p.reader.ReadBytes(0)
		if err != nil {
			p.t.Fatalf("%s: %v\n%s", method, err, sandbox.LastLines(p.process.Log(), 20))
		}
		var message struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		harness.Must(p.t, json.Unmarshal(data[:len(data)-1], &message))
		switch {
		case message.ID != p.lastID:
			p.handleEvent(message.Method, message.Params)
		case message.Error != nil:
			p.t.Fatalf("%s: %s", method, message.Error)
		default:
			harness.Must(p.t, json.Unmarshal(message.Result, &result))
			return result
		}
	}
}

func (p *Page) handleEvent(method string, data json.RawMessage) {
	var event struct {
		Request struct{ URL string }
		Entry   struct{ Level, Source string }
	}
	harness.Must(p.t, json.Unmarshal(data, &event))
	switch {
	case method == "Network.requestWillBeSent":
		p.Requests = append(p.Requests, event.Request.URL)
	case method == "Runtime.exceptionThrown",
		method == "Log.entryAdded" && event.Entry.Level == "error" && event.Entry.Source != "network":
		p.t.Errorf("the page reports an error: %s", data)
	}
}

// Open navigates to a URL without waiting for it to load. Follow it with Wait.
func (p *Page) Open(url string) { p.do("Page.navigate", params{"url": url}) }

// Resize sets the size of the window.
func (p *Page) Resize(width, height int) {
	p.do("Emulation.setDeviceMetricsOverride",
		params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// Scheme sets the preferred color scheme to "light" or "dark".
func (p *Page) Scheme(scheme string) {
	p.do("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

// Eval returns an expression's value as a string, or what it threw.
func (p *Page) Eval(expression string) string {
	p.t.Helper()
	wrapped := "(() => { try { return String(" + expression + ") } catch (error) { return String(error) } })()"
	return call[struct{ Result struct{ Value string } }](p, "Runtime.evaluate", params{"expression": wrapped}).Result.Value
}

// Wait waits until an expression has the wanted value.
func (p *Page) Wait(expression, want string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		if got := p.Eval(expression); got != want {
			return fmt.Errorf("%s is %q, want %q", expression, got, want)
		}
		return nil
	})
}

// WaitForText waits until the first element that a selector matches shows a text.
func (p *Page) WaitForText(selector, want string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		if got := p.Eval(fmt.Sprintf("document.querySelector(%q).innerText", selector)); !strings.Contains(got, want) {
			return fmt.Errorf("%s shows %q, want %q in it", selector, got, want)
		}
		return nil
	})
}

// Click clicks with the mouse on the middle of the first element that a selector matches.
func (p *Page) Click(selector string) {
	p.t.Helper()
	var x, y float64
	at := p.Eval(fmt.Sprintf(`(element => {
		element.scrollIntoView({block: "nearest"})
		const box = element.getBoundingClientRect()
		return (box.x + box.width/2) + " " + (box.y + box.height/2)
	})(document.querySelector(%q))`, selector))
	if _, err := fmt.Sscan(at, &x, &y); err != nil {
		p.t.Fatalf("finding %s: %s", selector, at)
	}
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		p.do("Input.dispatchMouseEvent", params{"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1})
	}
}

var keyCodes = map[string]int{"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "ArrowRight": 39, "ArrowDown": 40}

// Press presses keys in turn: single characters, or names such as Enter.
func (p *Page) Press(keys ...string) {
	for _, key := range keys {
		down := params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": keyCodes[key]}
		if len(key) == 1 {
			down["text"] = key
		} else if key == "Enter" {
			down["text"] = "\r"
		}
		p.do("Input.dispatchKeyEvent", down)
		p.do("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": keyCodes[key]})
	}
}

// Type types text into the focused element.
func (p *Page) Type(text string) { p.Press(strings.Split(text, "")...) }

// EnvScreenshots names a directory for Screenshot to write to.
const EnvScreenshots = "PATCHBAY_SCREENSHOTS"

// Screenshot saves NAME.png for someone to look at, if EnvScreenshots is set.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	if dir := os.Getenv(EnvScreenshots); dir != "" {
		image := call[struct{ Data []byte }](p, "Page.captureScreenshot", nil)
		harness.Must(p.t, os.WriteFile(filepath.Join(dir, name+".png"), image.Data, 0o600))
	}
}
