package web

import (
	"errors"
	"net/http"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/processes"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/triggers"
	"github.com/bose-workflow/bose/internal/web/frame"
	"github.com/bose-workflow/bose/internal/web/listing"
)

// A scriptSummary is a script's newest version, with the older ones that still have processes.
type scriptSummary struct {
	Newest scripts.Version
	InUse  []scripts.Version
	Live   int
}

func scriptsPage(v *frame.Visit) error {
	versions, err := scripts.List(v.R.Context(), v.Ops)
	if err != nil {
		return err
	}
	var scripts []scriptSummary
	for _, version := range slices.Backward(versions) {
		if len(scripts) == 0 || scripts[len(scripts)-1].Newest.Script != version.Script {
			scripts = append(scripts, scriptSummary{Newest: version})
		}
		s := &scripts[len(scripts)-1]
		s.Live += version.Live
		if version.Live > 0 && version != s.Newest {
			s.InUse = append(s.InUse, version)
		}
	}
	slices.Reverse(scripts)
	return v.Show(frame.Page{Template: "scripts", Title: v.Say("Scripts"), Section: "/scripts", Body: scripts})
}

type scriptView struct {
	scripts.Source
	Versions []scripts.Version // newest first
	Listings []listing.Listing
	Unplaced int
}

func scriptPage(v *frame.Visit) error {
	version, err := v.Number("version")
	if err != nil {
		return err
	}
	var body scriptView
	body.Source, err = scripts.SourceOf(v.R.Context(), v.Ops, v.Query("name"), version)
	if err != nil {
		return err
	}
	body.Versions, err = scripts.List(v.R.Context(), v.Ops)
	if err != nil {
		return err
	}
	body.Versions = slices.DeleteFunc(body.Versions, func(s scripts.Version) bool { return s.Script != body.Script })
	slices.Reverse(body.Versions)
	lines, err := processes.CountByLine(v.R.Context(), v.Ops, body.Script)
	if err != nil {
		return err
	}
	body.Unplaced = lines.Unplaced
	for i, file := range body.Files {
		body.Listings = append(body.Listings, listing.Of(i, file, countedMarks(lines, file.Name, body.Version), 0))
	}
	address := frame.Link("/script", "name", body.Script, "version", v.Query("version"))
	return v.Show(frame.Page{Template: "script", Title: body.Script, Section: "/scripts", Address: address, Body: body})
}

// countedMarks gives a mark to each line of one file at which processes wait or have failed.
func countedMarks(lines processes.Lines, file string, version int) map[int]listing.Mark {
	marks := map[int]listing.Mark{}
	for _, at := range lines.Lines {
		if at.File == file && at.Version == version {
			marks[at.Number] = listing.Mark{
				Failed:   at.Failed > 0,
				Waits:    listing.Count{N: at.Waiting, Link: frame.Link("/processes", "status", "live", "script", lines.Script, "waits_at", at.String())},
				Failures: listing.Count{N: at.Failed, Link: frame.Link("/processes", "status", "error", "script", lines.Script, "failed_at", at.String())},
			}
		}
	}
	return marks
}

func start(v *frame.Visit) error {
	version, err := v.Number("version")
	if err != nil {
		return err
	}
	queued, err := startProcess(v, version)
	if err != nil {
		return v.ShowRefused(err, scriptPage)
	}
	return v.Done(unlessRepeat(queued, "started"), queued.ID, processLink(queued.ID))
}

func startProcess(v *frame.Visit, version int) (triggers.Queued, error) {
	id := v.Typed("id")
	if err := model.CheckID("process id", id); id != "" && err != nil {
		return triggers.Queued{}, frame.Blame("id", &frame.Problem{Status: http.StatusBadRequest, Message: v.Retell(err.Error())})
	}
	trigger, err := typedTrigger(v)
	if err != nil {
		return triggers.Queued{}, err
	}
	queued, err := triggers.Start(v.R.Context(), v.Ops, v.Query("name"), version, id, trigger)
	if errors.Is(err, ops.Conflict) {
		err = frame.Blame("id", err)
	}
	return queued, err
}
