package web

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/bose-workflow/bose/internal/ops"
)

func TestShots(t *testing.T) {
	s := newSite(t)
	s.withProvider()
	b := s.browser()
	s.stockShop()
	shot := func(name string) {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		s.check(err)
		s.check(os.WriteFile("/tmp/people/shots/"+name+".png", picture, 0o644))
	}
	b.emulate(360, "ja", "dark")
	b.open(401, "/")
	shot("360-sign-in")
	b.do(click("details summary"))
	b.signIn(ops.RoleAdmin)
	for _, width := range []int64{360, 1100} {
		if width > 360 {
			b.emulate(width, "en", "light")
		}
		for _, page := range shopPages {
			if !strings.Contains(os.Getenv(fmt.Sprint("PAGES", width)), " "+page.name+" ") {
				continue
			}
			b.open(page.status, page.path)
			if page.then != "" {
				b.do(click(page.then))
			}
			shot(fmt.Sprint(width, "-", page.name))
		}
	}
}
