package web

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/testkit"
)

// A browser is Chromium, with one tab on a site.
type browser struct {
	*site
	ctx context.Context
}

func (s *site) browser() *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		testkit.Missing(s.TB, "chromium")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.WSURLReadTimeout(2 * time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), // the browser itself reaches nothing but the site
	}
	for _, flag := range []string{
		"headless", "hide-scrollbars", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update",
		"disable-sync", "disable-extensions", "disable-dev-shm-usage", "disable-breakpad",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, timeOut := context.WithTimeout(context.Background(), 15*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	s.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // release ends a browser that will not close
		closeTab()
		release()
		timeOut()
	})
	b := &browser{s, ctx}
	s.check(chromedp.Do(ctx, chromedp.EmulateViewport(1360, 900)))
	return b
}

const patience = time.Minute

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	b.check(chromedp.Do(ctx, steps...))
}

// load takes steps that lead to another page, and checks its status.
func (b *browser) load(status int, steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, steps...)
	b.check(err)
	if int(response.Status) != status {
		b.Fatalf("%s gave %d, not %d:\n%s", response.URL, response.Status, status, b.eval("document.body.innerText"))
	}
}

func (b *browser) open(status int, path string) {
	b.Helper()
	b.load(status, chromedp.Navigate(b.url+path))
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func typeIn(selector, keys string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(chromedp.CSS(selector), keys)
}

// signIn fills in the form that is on the screen.
func (b *browser) signIn(role ops.Role) {
	b.Helper()
	b.load(200, typeIn("#token", b.secrets[role]+"\r"))
}

func (b *browser) eval(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	b.check(err)
	return value
}

// until waits for an expression to be true. It asks from outside, as the page's policy forbids eval.
func (b *browser) until(expression string) {
	b.Helper()
	deadline := time.Now().Add(patience)
	for tick := time.Tick(50 * time.Millisecond); b.eval(expression) != "true"; <-tick {
		if time.Now().After(deadline) {
			b.Fatalf("never true: %s\n%s", expression, b.eval("document.body.innerText"))
		}
	}
}

func (b *browser) sees(selector, text string) {
	b.Helper()
	b.until(fmt.Sprintf("[...document.querySelectorAll(%s)].some(e => e.innerText.includes(%s))", quoted(selector), quoted(text)))
}

func quoted(text string) string {
	literal, _ := json.Marshal(text)
	return string(literal)
}

func (b *browser) emulate(width int64, language, scheme string) {
	b.Helper()
	b.do(chromedp.EmulateViewport(width, 860))
	b.check(testkit.ErrorOf(chromedp.Call(b.ctx, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "Chromium", AcceptLanguage: language})))
	b.check(testkit.ErrorOf(chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})))
}

func (b *browser) turnScriptsOff() {
	b.check(testkit.ErrorOf(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})))
}
