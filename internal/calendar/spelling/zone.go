package spelling

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	_ "time/tzdata" // a bare container has no zone files
)

// LoadZone takes a name of the zone database in any letter case, a common
// abbreviation, an offset, or a POSIX zone without daylight saving (JST-9).
func LoadZone(name string) (*time.Location, error) {
	if name != "" {
		for _, spelling := range []string{name, capitalize(name), strings.ToUpper(name)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				return zone, nil
			}
		}
	}
	if zone := FixedZone(strings.ToLower(name)); zone != nil {
		return zone, nil
	}
	// POSIX counts hours west, where people who write UTC+9 mean east.
	if m := Patterns().posixZone.FindStringSubmatch(strings.ToUpper(name)); m != nil && (m[1] != "UTC" && m[1] != "GMT" || Atoi(m[2]) == 0) {
		return time.FixedZone(m[1], -Atoi(m[2])*3600), nil
	}
	return nil, fmt.Errorf("%q is not a time zone: write a name such as Asia/Tokyo, or UTC, JST or +09:00", name)
}

// HostZone also understands the values of TZ that Go would take for UTC, such
// as JST-9. With an error, it gives the zone that Go fell back on.
func HostZone() (*time.Location, error) {
	name := strings.TrimPrefix(os.Getenv("TZ"), ":")
	if _, err := os.Stat(name); name == "" || err == nil && filepath.IsAbs(name) {
		return time.Local, nil
	}
	zone, err := LoadZone(name)
	if err != nil {
		return time.Local, fmt.Errorf("TZ in the environment: %w; or set [time] zone", err)
	}
	return zone, nil
}

// capitalize turns america/new_york into America/New_York.
func capitalize(name string) string {
	out := []byte(strings.ToLower(name))
	for i, c := range out {
		if 'a' <= c && c <= 'z' && (i == 0 || strings.IndexByte("/_-", out[i-1]) >= 0) {
			out[i] = c - 'a' + 'A'
		}
	}
	return string(out)
}

// zoneWords is the abbreviations that FixedZone knows, as a pattern.
const zoneWords = `z|utc|ut|gmt|jst|kst|hkt|sgt|cest|cet|eest|eet|[ecmp][sd]t|hst`

// zoneHours gives the offset of each abbreviation but those of UTC.
var zoneHours = map[string]int{
	"jst": 9, "kst": 9, "hkt": 8, "sgt": 8,
	"eest": 3, "eet": 2, "cest": 2, "cet": 1, "gmt": 0,
	"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8, "hst": -10,
}

// FixedZone reads an offset or an abbreviation in lower case, or gives nil.
func FixedZone(word string) *time.Location {
	if word == "z" || word == "ut" || word == "utc" {
		return time.UTC
	}
	if hours, known := zoneHours[word]; known {
		return time.FixedZone(strings.ToUpper(word), hours*3600)
	}
	return offsetZone(word)
}

func offsetZone(word string) *time.Location {
	m := Patterns().offset.FindStringSubmatch(word)
	if m == nil || Atoi(m[2]) > 23 || Atoi(m[3]) > 59 || Atoi(m[4]) > 59 {
		return nil
	}
	seconds := Atoi(m[2])*3600 + Atoi(m[3])*60 + Atoi(m[4])
	if m[1] == "-" {
		seconds = -seconds
	}
	return time.FixedZone(m[1]+m[2]+cmp.Or(m[3], "00"), seconds)
}
