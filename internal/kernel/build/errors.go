package build

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/purecuda/purecuda/internal/base/safetext"
	"github.com/purecuda/purecuda/internal/kernel/rtc"
	"github.com/purecuda/purecuda/loader"
)

// UsageError is a mistake in the [Config] itself.
type UsageError struct{ error }

func usage(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// notedError is the cause of a failure, with what else was tried and what may help.
type notedError struct {
	error
	notes []string
}

func withNotes(cause error, notes ...string) error {
	if noted := (notedError{}); errors.As(cause, &noted) {
		return notedError{noted.error, slices.Concat(noted.notes, notes)}
	}
	return notedError{cause, notes}
}

func (e notedError) Unwrap() error { return e.error }

// compilerFailure returns the failure of a compiler or a linker behind an error, or nil.
func compilerFailure(err error) *rtc.Error {
	var failure *rtc.Error
	errors.As(err, &failure)
	return failure
}

// causeAndCure parts an error's text from the cure that a compiler's or the loader's error ends in.
// Other errors may have wrapped it, so its cause is all the text before that cure.
func causeAndCure(err error) (cause, cure string) {
	if failure := compilerFailure(err); failure != nil {
		cure = failure.Cure
	} else if absent := new(loader.Error); errors.As(err, &absent) {
		cure = absent.Fix
	}
	cause, ends := strings.CutSuffix(err.Error(), "; "+safetext.Line(cure))
	if !ends {
		cure = ""
	}
	return safetext.Line(cause), cure
}

// Message returns an error of [Build] ready to print: the cause, and then a line for each cure or note.
func Message(err error) string {
	cause, cure := causeAndCure(err)
	lines := []string{cause}
	if cure != "" {
		lines = append(lines, cure)
	}
	if noted := (notedError{}); errors.As(err, &noted) {
		lines = append(lines, noted.notes...)
	}
	for i, line := range lines {
		lines[i] = safetext.Line(line)
	}
	return strings.Join(lines, "\n  ")
}

// briefly returns the cause of an attempt's failure, without the cure that another attempt has made needless.
func briefly(err error) string {
	if failure := compilerFailure(err); failure != nil && failure.ID == "" {
		return failure.Summary
	}
	cause, _ := causeAndCure(err)
	return cause
}

// Log returns the compiler's whole output behind an error, ready to print, or "".
func Log(err error) string {
	if failure := compilerFailure(err); failure != nil {
		return rtc.Printable(failure.Log)
	}
	return ""
}
