package engine

import (
	"errors"

	"github.com/bose-workflow/bose/lang"
)

// The functions by which a script learns who it is and what woke it.
var contextFunctions = []flowFunction{
	{"flow_get_process_id()", "Gives the id of this process.", flowGetProcessID, needsNoSubprocess},
	{"flow_get_script_name()", "Gives the name of this script.", flowGetScriptName, needsNoSubprocess},
	{"flow_get_resume_code()", "Gives the code of the trigger that last woke the caller.", flowGetResumeCode, 0},
	{"flow_get_resume_data()", "Gives the data of the trigger that last woke the caller.", flowGetResumeData, 0},
	{"flow_get_subprocess_delay_time()", "Gives the seconds by which the caller's last trigger was late.", flowGetDelay, 0},
	{"flow_get_request_work_delay_time()", "Gives the seconds by which the request was late.", flowGetRequestDelay, 0},
	{"flow_set_max_execution_time(seconds)", "Sets how long the process may run without waiting.", flowSetTimeLimit, storesNoArgument},
}

func flowGetProcessID(c call) (lang.Value, error)  { return lang.Text(c.t.in.Process.ID), nil }
func flowGetScriptName(c call) (lang.Value, error) { return lang.Text(c.t.in.Process.Script), nil }
func flowGetResumeCode(c call) (lang.Value, error) { return lang.Text(c.self.cause.code), nil }
func flowGetDelay(c call) (lang.Value, error)      { return lang.Int(c.self.cause.delay), nil }

func flowGetResumeData(c call) (lang.Value, error) {
	// A value takes several times the memory of its JSON.
	if err := c.Alloc(8 * len(c.self.cause.data)); err != nil {
		return undef, err
	}
	return parseData(c.self.cause.data)
}

func flowGetRequestDelay(c call) (lang.Value, error) {
	if c.self.inRequest {
		return lang.Int(c.self.requestDelay), nil
	}
	return lang.Int(c.t.requestDelay), nil
}

func flowSetTimeLimit(c call) (lang.Value, error) {
	limit, err := seconds("time limit", c.Arg(0))
	switch {
	case err != nil:
		return undef, err
	case limit == 0:
		return undef, errors.New("the time limit is 0: give a number of seconds above that")
	case limit == c.t.timeLimit:
		return undef, nil
	}
	// The caller goes on under a new deadline.
	c.t.timeLimit = limit
	return c.yield(undef)
}
