package flowlib

import (
	"github.com/bose-workflow/bose/internal/engine/scheduler"
	"github.com/bose-workflow/bose/lang"
)

// contextFamily tells a script who it is and what woke it.
var contextFamily = family{
	functions: []function{
		{"flow_get_process_id()", "Gives the id of this process.", flowGetProcessID, needsNoSubprocess},
		{"flow_get_script_name()", "Gives the name of this script.", flowGetScriptName, needsNoSubprocess},
		{"flow_get_resume_code()", "Gives the code of the trigger that last woke the caller.", flowGetResumeCode, 0},
		{"flow_get_resume_data()", "Gives the data of the trigger that last woke the caller.", flowGetResumeData, 0},
		{"flow_get_subprocess_delay_time()", "Gives the seconds by which the caller's last trigger was late.", flowGetDelay, 0},
		{"flow_get_request_work_delay_time()", "Gives the seconds by which the request was late.", flowGetRequestDelay, 0},
		{"flow_set_max_execution_time(seconds)", "Sets how long the process may run without waiting.", flowSetTimeLimit, storesNoArgument},
	},
}

func flowGetProcessID(c call) (lang.Value, error)  { return lang.Text(c.p.ID), nil }
func flowGetScriptName(c call) (lang.Value, error) { return lang.Text(c.p.Script), nil }
func flowGetResumeCode(c call) (lang.Value, error) { return lang.Text(c.self.Cause.Code), nil }
func flowGetDelay(c call) (lang.Value, error)      { return lang.Int(c.self.Cause.Delay), nil }

func flowGetResumeData(c call) (lang.Value, error) {
	// A value takes several times the memory of its JSON.
	data := c.self.Cause.Data.Text()
	if err := c.Alloc(8 * len(data)); err != nil {
		return undef, err
	}
	return scheduler.ParseData(data)
}

func flowGetRequestDelay(c call) (lang.Value, error) {
	if c.self.InRequest {
		return lang.Int(c.self.RequestDelay), nil
	}
	return lang.Int(c.p.State.RequestDelay), nil
}

func flowSetTimeLimit(c call) (lang.Value, error) {
	limit := c.seconds("time limit", c.Arg(0))
	if limit == 0 {
		c.failf("the time limit is 0: give a number of seconds above that")
	}
	if c.err != nil || limit == c.p.State.TimeLimit {
		return undef, c.err
	}
	// The caller goes on under a new deadline.
	c.p.State.TimeLimit = limit
	return c.yield(undef)
}
