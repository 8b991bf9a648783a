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
	"github.com/bose-workflow/bose/internal/web/listing"
)

// A scriptSummary is a script's newest version, with the older ones that still have processes.
type scriptSummary struct {
	Newest scripts.Version
	InUse  []scripts.Version
	Live   int
}

func scriptsPage(v *visit) error {
	versions, err := scripts.List(v.r.Context(), v.ops)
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
	return v.show(page{template: "scripts", Title: v.Say("Scripts"), Section: "/scripts", Body: scripts})
}

type scriptView struct {
	scripts.Source
	Versions []scripts.Version // newest first
	Listings []listing.Listing
	Unplaced int
}

func scriptPage(v *visit) error { return showScript(v, 0, form{}) }

func showScript(v *visit, status int, f form) error {
	version, err := v.number("version")
	if err != nil {
		return err
	}
	var body scriptView
	body.Source, err = scripts.SourceOf(v.r.Context(), v.ops, v.query("name"), version)
	if err != nil {
		return err
	}
	body.Versions, err = scripts.List(v.r.Context(), v.ops)
	if err != nil {
		return err
	}
	body.Versions = slices.DeleteFunc(body.Versions, func(s scripts.Version) bool { return s.Script != body.Script })
	slices.Reverse(body.Versions)
	lines, err := processes.CountByLine(v.r.Context(), v.ops, body.Script)
	if err != nil {
		return err
	}
	body.Unplaced = lines.Unplaced
	for i, file := range body.Files {
		body.Listings = append(body.Listings, listing.Of(i, file, countedMarks(lines, file.Name, body.Version), 0))
	}
	address := link("/script", "name", body.Script, "version", v.query("version"))
	return v.show(page{template: "script", status: status, Title: body.Script, Section: "/scripts", Address: address, Form: f, Body: body})
}

// countedMarks gives a mark to each line of one file at which processes wait or have failed.
func countedMarks(lines processes.Lines, file string, version int) map[int]listing.Mark {
	marks := map[int]listing.Mark{}
	for _, at := range lines.Lines {
		if at.File == file && at.Version == version {
			marks[at.Number] = listing.Mark{
				Failed:   at.Failed > 0,
				Waits:    listing.Count{N: at.Waiting, Link: link("/processes", "status", "live", "script", lines.Script, "waits_at", at.String())},
				Failures: listing.Count{N: at.Failed, Link: link("/processes", "status", "error", "script", lines.Script, "failed_at", at.String())},
			}
		}
	}
	return marks
}

func start(v *visit) error {
	version, err := v.number("version")
	if err != nil {
		return err
	}
	queued, err := startProcess(v, version)
	if err != nil {
		return v.showRefused(err, showScript)
	}
	return v.done(unlessRepeat(queued, "started"), queued.ID, processLink(queued.ID))
}

func startProcess(v *visit, version int) (triggers.Queued, error) {
	id := v.typed("id")
	if err := model.CheckID("process id", id); id != "" && err != nil {
		return triggers.Queued{}, fieldFault{"id", &problem{http.StatusBadRequest, v.Retell(err.Error())}}
	}
	trigger, err := typedTrigger(v)
	if err != nil {
		return triggers.Queued{}, err
	}
	queued, err := triggers.Start(v.r.Context(), v.ops, v.query("name"), version, id, trigger)
	if errors.Is(err, ops.Conflict) {
		err = fieldFault{"id", err}
	}
	return queued, err
}
