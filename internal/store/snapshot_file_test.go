package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/backup"
	"github.com/bose-workflow/bose/internal/store/repairs"
	"github.com/bose-workflow/bose/internal/store/snapfile"
	"github.com/bose-workflow/bose/internal/store/snapshots"
	"github.com/bose-workflow/bose/internal/store/turns"
	"github.com/bose-workflow/bose/internal/store/views"
	"github.com/bose-workflow/bose/internal/testkit"
)

func fileRig(t *testing.T, db config.DB) *rig {
	cfg := config.New(t.TempDir(), db)
	cfg.Dispatcher.SnapshotMode = config.SnapshotsInFiles
	return newRig(t, cfg)
}

func eachFileStore(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		testkit.SkipOnShards(t, db, "snapshot_mode = file is refused")
		test(t, fileRig(t, db))
	})
}

// onDisk checks the contents of all snapshot files, by process and turn.
func (r *rig) onDisk(want ...string) {
	r.t.Helper()
	paths, err := filepath.Glob(snapshots.Files(r.Store).Path("*/*/*"))
	r.ok(err)
	var got []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		r.ok(err)
		got = append(got, string(data))
	}
	equal(r.t, "the snapshot files", got, want)
}

func state(text string) model.Outcome {
	return model.Outcome{Status: model.Sleeping, Snapshot: []byte(text)}
}

func TestAProcessHasOneFileUntilItEnds(t *testing.T) {
	eachFileStore(t, func(t *testing.T, r *rig) {
		r.send(starting("p", ""))
		r.turn("p", state("one"))
		r.poke("p", model.Outcome{Status: model.Sleeping})
		r.onDisk("one")
		equal(t, "the snapshot", string(r.poke("p", state("two")).Process.Snapshot), "one")
		r.onDisk("two")
		r.poke("p", model.Outcome{Status: model.Done})
		r.onDisk()
	})
}

func TestAStaleTurnLeavesTheFileOfItsSuccessor(t *testing.T) {
	eachFileStore(t, func(t *testing.T, r *rig) {
		r.asleep("p", "")
		r.send(continuing("p", ""))
		frozen := r.join()
		stale := commitOf(r.claimWith(frozen)[0], state("stale"))
		r.expire(frozen)
		r.turn("p", state("fresh"))
		r.ok(frozen.Commit(t.Context(), []*turns.Commit{stale}))
		r.onDisk("fresh")
	})
}

func TestTheSweepRemovesWhatCrashesLeftAndNothingOnItsWay(t *testing.T) {
	eachFileStore(t, func(t *testing.T, r *rig) {
		r.send(starting("p", ""))
		r.turn("p", state("one"))
		r.asleep("forced", "")
		r.ok(repairs.ForceCancel(t.Context(), r.Store, "forced", model.Seen{}, ""))
		r.send(continuing("p", ""))
		c := r.due("p")[0]
		folder, err := snapshots.AdoptMode(t.Context(), r.Store)
		r.ok(err)
		next := snapfile.NewName(folder, int64(c.Process.Key), c.Process.Turn+1)
		r.ok(snapshots.Files(r.Store).Write(map[snapfile.Name][]byte{next: []byte("uncommitted")}))
		r.purgeAll(1)
		r.onDisk("one", "uncommitted")

		release, err := snapshots.Files(r.Store).Hold(t.Context()) // as if it died before it removed the old file
		r.ok(err)
		r.finish(c, state("two"))
		release()
		r.purgeAll(0)
		r.onDisk("two")
	})
}

func TestDispatchersInBothModesShareAStore(t *testing.T) {
	eachFileStore(t, func(t *testing.T, r *rig) {
		r.send(starting("p", ""))
		r.turn("p", state("one"))
		r.send(continuing("p", ""))
		c := r.due("p")[0]
		inRows := *r.Config
		inRows.Dispatcher.SnapshotMode = config.SnapshotsInDB
		other := newRig(t, &inRows)
		r.shows("SELECT snapshot, snapshot_file FROM bose_process", "one|")
		r.finish(c, state("two"))
		r.shows("SELECT snapshot, snapshot_file FROM bose_process", "two|")
		r.onDisk()

		r.session = r.join()
		r.poke("p", state("three"))
		equal(t, "the snapshot", string(other.poke("p", state("four")).Process.Snapshot), "three")
		r.onDisk()
	})
}

func TestFileModeIsRefusedBesideAnotherHost(t *testing.T) {
	eachFileStore(t, func(t *testing.T, r *rig) {
		r.sql("UPDATE bose_dispatcher SET host = 'osaka'")
		_, err := turns.Join(t.Context(), r.Store, 0)
		failsWith(t, err, "a dispatcher on osaka")
		r.expire(r.session)
		r.join()
	})
}

func TestAFolderThatIsGoneMakesNoIncidents(t *testing.T) {
	eachFileStore(t, func(t *testing.T, r *rig) {
		r.asleep("p", "")
		r.send(continuing("p", ""))
		dir := r.Config.Dispatcher.SnapshotDir
		r.ok(os.Rename(dir, dir+".away"))
		_, err := r.session.Claim(t.Context(), turns.Want{Processes: 1, Triggers: 1})
		failsWith(t, err, "which this host cannot see")
		r.ok(os.Rename(dir+".away", dir))
		r.ok(r.turn("p", model.Outcome{}).Unreadable)
	})
}

func TestBackupsAndReadersSeeOneMomentOfALiveStore(t *testing.T) {
	t.Parallel()
	r := fileRig(t, testkit.SQLite(t))
	r.send(starting("p", ""))
	r.turn("p", state("1"))
	var copies []string
	var backups sync.WaitGroup
	done := make(chan struct{})
	backups.Go(func() {
		defer close(done)
		for range 10 {
			path := filepath.Join(t.TempDir(), "copy ?#%.db")
			if made, err := backup.Write(t.Context(), r.Store, path); err != nil || len(made.Missing) > 0 {
				t.Errorf("got %+v, %v", made, err)
			}
			copies = append(copies, path)
			for range 50 {
				if p, err := views.Snapshot(t.Context(), r.Store, "p"); err != nil || string(p.Snapshot) != fmt.Sprint(p.Turn) {
					t.Errorf("turn %d has the snapshot %q: %v", p.Turn, p.Snapshot, err)
				}
			}
		}
	})
	defer backups.Wait()
	for turn, running := 2, true; running; turn++ {
		r.poke("p", state(fmt.Sprint(turn)))
		select {
		case <-done:
			running = false
		default:
		}
	}
	for _, path := range copies {
		restored := newRig(t, config.New(t.TempDir(), config.DB{Driver: config.SQLite, Path: path}))
		restored.clock = testkit.NewClock(r.tick())
		p := restored.poke("p", model.Outcome{}).Process
		equal(t, "the snapshot of the copy's turn", string(p.Snapshot), fmt.Sprint(p.Turn))
	}
}
