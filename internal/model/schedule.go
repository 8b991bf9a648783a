package model

// Missed says what a schedule does about times that passed while no dispatcher served it.
type Missed string

// The choices.
const (
	MissedRun  Missed = "run" // one process stands for them all
	MissedSkip Missed = "skip"
)

// Overlap says what a schedule does at a time when its last process has not ended.
type Overlap string

// The choices.
const (
	OverlapSkip  Overlap = "skip"
	OverlapAllow Overlap = "allow"
)
