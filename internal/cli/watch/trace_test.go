package watch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEachIDHasAPictureNameOfItsOwnInsideTheFolder(t *testing.T) {
	long, seen := strings.Repeat("注", 190), map[string]bool{}
	for _, id := range []string{"../../a", "a/b", "a%2Fb", "..", long + "1", long + "2", strings.Repeat("/", 191)} {
		name := pictureName(id)
		if seen[name] || strings.Contains(name, "/") || len(name) > 255 || !utf8.ValidString(name) {
			t.Errorf("%q gives %q", id, name)
		}
		seen[name] = true
	}
	if got := pictureName("注文 1"); got != "log.注文 1.png" {
		t.Errorf("a plain id gives %q", got)
	}
}

func TestALinkAtThePicturesNameIsReplacedAndNotFollowed(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "precious"), filepath.Join(dir, "log.p.png")
	for _, err := range []error{os.WriteFile(target, []byte("kept"), 0o600), os.Symlink(target, link), replaceFile(link, []byte("picture"))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	kept, _ := os.ReadFile(target)
	written, _ := os.ReadFile(link)
	if left, _ := os.ReadDir(dir); string(kept) != "kept" || string(written) != "picture" || len(left) != 2 {
		t.Errorf("the target holds %q, the picture %q, and the folder %v", kept, written, left)
	}
}
