package model

// A NameKind is a sort of thing that people name.
type NameKind int

// The kinds. Locks are those that are held, and tasks those that are open.
const (
	ProcessNames NameKind = iota
	LiveProcessNames
	ScriptNames
	LockNames
	TaskNames
	ScheduleNames
	TokenNames
	UserNames
	GroupNames
)
