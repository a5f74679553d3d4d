//go:build browser

package ui_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"patchbay.dev/patchbay/internal/inspect/ui"
	"patchbay.dev/patchbay/test/browser"
)

const focused = `document.activeElement.dataset.key ?? document.activeElement.id`

func count(selector string) string { return `document.querySelectorAll("` + selector + `").length` }

func open(t *testing.T, fleet *ui.Fleet) (*browser.Page, *httptest.Server) {
	t.Helper()
	server := httptest.NewServer(ui.Handler(fleet))
	t.Cleanup(server.Close)
	page := browser.Start(t)
	page.Open(server.URL)
	page.WaitForText("#live", "Live")
	return page, server
}

// overlappingLabels counts the pairs of names on the map that collide, and those that leave it.
const overlappingLabels = `(() => {
	const map = document.querySelector("#map").getBoundingClientRect();
	const boxes = [...document.querySelectorAll("#map .name")].map((e) => e.getBoundingClientRect());
	const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
	return boxes.filter((a, i) => boxes.slice(0, i).some((b) => meet(a, b)) ||
		a.left < map.left || a.right > map.right || a.bottom > map.bottom).length;
})()`

func TestBrowserShowsALargeFleet(t *testing.T) {
	fleet := ui.NewFleet(20, 2000)
	page, server := open(t, fleet)
	page.WaitForText("#summary", "20 clusters  ·  190 links  ·  2,000 Services")
	page.Wait(count(".node"), "20")
	page.Wait(count(".link.OK"), "190")
	page.Wait(overlappingLabels, "0")
	page.WaitForText("#count", "1–50 of 2,000")
	page.Click("#next")
	page.WaitForText("#rows", "team-01/api-0050")

	fleet.Silence("eu-central-2")
	page.Wait(count(".link.Failed"), "19")
	page.WaitForText("#panel", "reads eu-central-2")
	page.Click("#problems")
	page.WaitForText("#count", "1–50 of 400")
	page.WaitForText("#rows tr", "silent")
	page.Screenshot("fleet")

	page.Click("#problems")
	page.Click("#search")
	page.Type("API-1999.team-39.svc.clusterset.local")
	page.WaitForText("#count", "1–1 of 1")
	page.Click("#rows tr")
	page.WaitForText(".verdict", "First broken link: DNS in ap-south-5")
	page.Wait(count("#panel details[open]"), "1")
	page.Scheme("dark")
	page.Screenshot("fleet-explained")

	for _, url := range page.Requests {
		if !strings.HasPrefix(url, server.URL+"/") {
			t.Errorf("the page asked for %s", url)
		}
	}
	server.Close()
	page.WaitForText("#live", "Out of date")
	page.Wait(count(".node"), "20")
}

func TestBrowserWorksByKeyboard(t *testing.T) {
	fleet := ui.NewFleet(4, 120)
	page, _ := open(t, fleet)
	page.Press("Tab", "ArrowRight")
	page.Wait(focused, "eu-central-1")
	page.Press("Enter")
	page.Wait(focused, "panel-title")
	page.WaitForText("#panel", "Peers that it reads")
	page.Screenshot("cluster")
	page.Press("Escape")
	page.Wait(focused, "eu-central-1")

	page.Press("/")
	page.Type("api-011")
	page.WaitForText("#count", "1–10 of 10")
	page.Press("ArrowDown", "ArrowDown")
	page.Wait(focused, "team-02/api-0111/Export")
	page.Press("Enter")
	page.WaitForText("#panel", "Exported as api-0111")
	page.Press("Escape")
	page.Wait(focused, "team-02/api-0111/Export")

	// An update moves the row, and the focus goes with it.
	fleet.Silence("ap-south-1")
	page.WaitForText("#rows", "Unreachable")
	page.Wait(focused, "team-02/api-0111/Export")
	page.Wait(count("#rows button[tabindex='0']"), "1")
}

func TestBrowserShowsEachLinkOfAGateway(t *testing.T) {
	fleet := ui.NewFleet(3, 1)
	fleet.AddGateway()
	page, _ := open(t, fleet)
	page.Wait(count(".link.Failed"), "1")
	page.WaitForText("#panel", "us-east-1: exports to us-west-1")
	page.Click("[data-key='us-east-1']")
	for _, text := range []string{"gw.example.com:7443", "up · dialled by us-east-1 · 50.3 ms", "down · NotDialled", ui.Markup} {
		page.WaitForText("#panel", text)
	}
	page.Screenshot("gateway")
}

func TestBrowserKeepsTextAsText(t *testing.T) {
	page, server := open(t, ui.NewFleet(2, 1))
	page.Open(server.URL + "/#row=team-00/api-0000/Export")
	for _, selector := range []string{".verdict p", ".verdict .fix", ".trace pre"} {
		page.WaitForText(selector, ui.Markup)
	}
	page.Wait(count("main img"), "0")
	page.Wait("document.title", "Patchbay")
}

// lowContrastText lists the texts whose contrast is below the 4.5 to 1 of WCAG's level AA.
const lowContrastText = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const light = (colour) => {
		canvas.fillStyle = colour;
		canvas.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
			.map((v) => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const ground = (e) => (c => c === "rgba(0, 0, 0, 0)" ? ground(e.parentElement) : c)(getComputedStyle(e).backgroundColor);
	return [...document.querySelectorAll("body *")]
		.filter((e) => e instanceof HTMLElement && e.checkVisibility() &&
			[...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim()))
		.filter((e) => (ratio => Math.max(ratio, 1 / ratio) < 4.5)(light(getComputedStyle(e).color) / light(ground(e))))
		.map((e) => e.innerText);
})()`

func TestBrowserIsLegibleInLightAndDark(t *testing.T) {
	fleet := ui.NewFleet(3, 12)
	fleet.Silence("us-west-1")
	page, _ := open(t, fleet)
	page.Click("#rows tr")
	page.WaitForText(".verdict", "First broken link")
	for scheme, ground := range map[string]string{"light": "rgb(244, 245, 248)", "dark": "rgb(15, 18, 23)"} {
		page.Scheme(scheme)
		page.Wait("getComputedStyle(document.body).backgroundColor", ground)
		page.Wait(lowContrastText, "")
	}
	page.Resize(420, 900)
	page.Wait("document.documentElement.scrollWidth <= innerWidth", "true")
	page.Screenshot("narrow")
}

func TestBrowserSaysWhatToDoWhenEmpty(t *testing.T) {
	page, _ := open(t, ui.NewFleet(1, 0))
	page.WaitForText("#empty", "patchbay export")
	page.Wait(count(".node"), "1")
}
