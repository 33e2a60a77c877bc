//go:build browser

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// tab is a page of the console in headless Chromium, with a virtual authenticator.
type tab struct {
	t      *testing.T
	ctx    context.Context
	origin string
	root   string // the path of the pages
	device webauthn.AuthenticatorID
}

func (c *console) browse() *tab {
	t := c.t
	t.Helper()
	needs(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute) // only a hung test gets this far
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	b := &tab{t: t, ctx: ctx, origin: c.URL, root: c.root}
	messages, done := chromedp.Console(ctx), make(chan struct{})
	t.Cleanup(func() { cancel(); <-done })
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" {
				t.Errorf("%s: %s", m.URL, m.Text)
			}
		}
	}()
	_, err := chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{})
	must(t, err)
	added, err := chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: "ctap2", Transport: "internal", HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
	}})
	must(t, err)
	b.device = added.AuthenticatorID
	b.look(1440, 900, "light")
	b.do(chromedp.Navigate(c.link))
	return b.ready()
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) *tab {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
	return b
}

func (b *tab) look(width, height int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	must(b.t, err)
}

func (b *tab) open(path string) *tab {
	b.t.Helper()
	return b.do(chromedp.Navigate(b.origin + b.root + path)).ready()
}

// eval returns the value of a script, as text.
func (b *tab) eval(script string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[any](script, chromedp.EvalAwaitPromise))
	must(b.t, err)
	return fmt.Sprint(value)
}

// until waits for a condition, through any loads of a page.
func (b *tab) until(condition string) *tab {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")")); holds {
			return b
		}
	}
	b.t.Fatalf("never true: %s\nThe page says:\n%.1500s", condition, b.eval(`(document.querySelector("dialog[open]") ?? document.body).innerText`))
	return nil
}

func (b *tab) ready() *tab {
	b.t.Helper()
	return b.until(`"ready" in document.body.dataset`)
}

// sees waits for a text to be visible.
func (b *tab) sees(text string) *tab {
	b.t.Helper()
	quoted, err := json.Marshal(text)
	must(b.t, err)
	return b.until(fmt.Sprintf("document.body.innerText.includes(%s)", quoted)).ready()
}

// at waits for the focus to be on such an element.
func (b *tab) at(selector string) *tab {
	b.t.Helper()
	return b.until(fmt.Sprintf("document.activeElement.matches(%q)", selector))
}

// press types keys; "\r" is Enter. The tests have no mouse.
func (b *tab) press(keys string) *tab {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		if len(events) == 3 { // as from a keyboard, the character is part of the press, which a page can cancel
			events[0].Text = events[1].Text
			events = slices.Delete(events, 1, 2)
		}
		for _, event := range events {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event)
			must(b.t, err)
		}
	}
	return b
}

// tabTo presses Tab until the focus is on such an element.
func (b *tab) tabTo(selector string) *tab {
	b.t.Helper()
	for range 60 {
		if b.press("\t").eval(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return b
		}
	}
	b.t.Fatalf("Tab never reaches %s", selector)
	return nil
}

// signs waits for a statement of that decision, and signs it.
func (b *tab) signs(decision string) *tab {
	b.t.Helper()
	return b.sees(decision).at("#sign:enabled").press("\r")
}

// enrol makes a passkey for the approver, who then signs it into the policy with their key.
func (b *tab) enrol(w *world) {
	b.t.Helper()
	b.press("ga").sees("Only they can sign").tabTo("[name=device]").press("Laptop\r").sees("cannot sign yet")
	_, fingerprint, _ := strings.Cut(b.eval(`document.getElementById("proposed").textContent`), "\n")
	w.sign("approve", "policy").exits(0).says("Its fingerprint is " + fingerprint)
	w.commit("Add a passkey")
	b.sees("signs at " + b.origin)
}

// inspect holds the page to axe-core and to the window's width, light and dark, wide and phone-sized.
// If STEER_TEST_SCREENSHOTS names a folder, it saves each look there.
func (b *tab) inspect(name string) {
	b.t.Helper()
	axe, err := os.ReadFile(filepath.Join(os.Getenv("STEER_TEST_NODE_MODULES"), "axe-core", "axe.min.js"))
	if err != nil {
		b.t.Fatalf("STEER_TEST_NODE_MODULES must hold axe-core; .ci/run shows how to get it: %v", err)
	}
	b.eval(string(axe) + ";0")
	for _, size := range [][2]int64{{1440, 900}, {390, 844}} {
		for _, scheme := range []string{"light", "dark"} {
			b.look(size[0], size[1], scheme)
			look := fmt.Sprintf("%s-%d-%s", name, size[0], scheme)
			if wrong := b.eval(`axe.run({preload: false, resultTypes: ["violations"]}).then((r) => r.violations
				.filter((v) => ["serious", "critical"].includes(v.impact)).map((v) => v.nodes[0].html + "\n" + v.nodes[0].failureSummary).join("\n"))`); wrong != "" {
				b.t.Errorf("%s: %s", look, wrong)
			}
			if b.eval("document.documentElement.scrollWidth > innerWidth || document.querySelector('img[src=x]') !== null") != "false" {
				b.t.Errorf("%s is wider than its window, or holds markup that it should show as text", look)
			}
			b.save(look)
		}
	}
	b.look(1440, 900, "light")
}

func (b *tab) save(name string) {
	b.t.Helper()
	if dir := os.Getenv("STEER_TEST_SCREENSHOTS"); dir != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644))
	}
}
