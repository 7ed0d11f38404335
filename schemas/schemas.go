// Package schemas holds the contracts between mcppol's parts: the Go types of
// the facts document, the CUE schemas of every file format, and the one way in
// which those files are read, compared and written.
//
// Start at [Facts]. Collectors produce it and the engine consumes it.
package schemas

import "embed"

// FS holds the CUE schemas: facts.cue, lock.cue, report.cue, config.cue and
// profile.cue, and under rule/ the package that policies import as
// mcppol.dev/rule.
//
//go:embed *.cue rule/*.cue
var FS embed.FS

// MaxBytes bounds one file, one reply and one archive entry.
const MaxBytes = 64 << 20

// MaxDepth bounds the nesting of any JSON that is read.
const MaxDepth = 512

// Format is that of the locks, facts and reports that this release writes. An older file is migrated to it as it is read.
const Format = 3

// MaxFileBytes bounds one of those, which may hold thousands of servers.
const MaxFileBytes = 2<<30 - 1
