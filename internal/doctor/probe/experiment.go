package probe

import (
	"context"
	"errors"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/purecuda/purecuda/internal/doctor/diagnosis"
)

// TryCures runs the probe again for each cure of the facts that changes only
// variables or links. It leaves the machine as it was. The only error is the context's.
func TryCures(ctx context.Context, first *diagnosis.Facts, timeout time.Duration) ([]diagnosis.Experiment, error) {
	if first.Skipped != "" {
		return nil, nil
	}
	proposals := diagnosis.Proposals(first)
	experiments := make([]diagnosis.Experiment, len(proposals))
	var wg sync.WaitGroup
	for i, p := range proposals {
		wg.Go(func() { experiments[i] = experiment(ctx, first, p, timeout) })
	}
	wg.Wait()
	// A GPU in exclusive mode takes one process, so the experiments may have got in each other's way.
	for i, e := range experiments {
		busy := slices.ContainsFunc(e.Faults, func(f diagnosis.Fault) bool { return f.ID == diagnosis.DeviceBusy })
		if busy && len(experiments) > 1 {
			experiments[i] = experiment(ctx, first, proposals[i], timeout)
		}
	}
	return experiments, context.Cause(ctx)
}

func experiment(ctx context.Context, first *diagnosis.Facts, p diagnosis.Proposal, timeout time.Duration) diagnosis.Experiment {
	started := time.Now()
	e := diagnosis.Experiment{Edits: p.Edits, Writable: mayEdit(p.Edits)}
	var s scratch
	defer s.remove()
	err := s.prepare(first, p.Edits)
	if err == nil {
		err = runWith(ctx, &s, first, p.Areas, timeout, &e)
	}
	if err != nil {
		e = diagnosis.Experiment{Edits: e.Edits, Writable: e.Writable, Skipped: s.original(err.Error())}
	}
	e.Millis = float64(time.Since(started).Microseconds()) / 1000
	return e
}

func runWith(ctx context.Context, s *scratch, first *diagnosis.Facts, areas []string, timeout time.Duration, e *diagnosis.Experiment) error {
	var after diagnosis.Facts
	var err error
	base := job{Timeout: timeout, BundledOnly: first.Application != nil, edits: s.variables}
	if first.Subject != "" {
		base.Task, base.names = taskLoad, []string{s.subject}
		after, err = libraries(ctx, base)
	} else {
		after, err = cudaAgain(ctx, base, first, areas)
	}
	if err != nil {
		return err
	}
	if after.Machine.OS == "" {
		after.Machine = first.Machine
	}
	after.Machine = reconcile(first.Machine, after.Machine)
	after.Machine.Env = editedVariables(first.Machine.Env, s.variables)
	for i := range after.Libraries {
		lib := &after.Libraries[i]
		lib.Required = first.Subject != "" || first.Library(lib.Name).Required
	}
	if first.Subject != "" {
		after.Subject = s.subject
	}
	for _, finding := range e.Record(&after) {
		if slices.ContainsFunc(after.InvolvedFiles(finding), s.isOriginal) {
			return errors.New("the file is reached in a way that a temporary copy cannot stand in for")
		}
	}
	name := func(text string) string {
		if text == s.subject {
			return first.Subject
		}
		return text
	}
	for i, fault := range e.Faults {
		e.Faults[i].Area, e.Faults[i].Summary = name(fault.Area), s.original(fault.Summary)
	}
	for i, lib := range e.Unloaded {
		e.Unloaded[i] = name(lib)
	}
	return nil
}

// cudaAgain repeats the part of a diagnosis that a cure could mend or break.
func cudaAgain(ctx context.Context, base job, first *diagnosis.Facts, areas []string) (diagnosis.Facts, error) {
	run := func(t task, compute bool, names ...string) job {
		j := base
		j.Task, j.Compute, j.names = t, compute, names
		return j
	}
	after, err := spawn(ctx, run(taskDriver, false))
	if err != nil {
		return after, err
	}
	_, works := after.WorkingDevice()
	// The libraries that were sound only have to load again, which is far quicker than their trials.
	var suspects, sound []string
	for _, lib := range first.Libraries {
		switch {
		case lib.Name == driver:
		case slices.Contains(areas, lib.Name):
			suspects = append(suspects, lib.Name)
		case lib.Required:
			sound = append(sound, lib.Name)
		}
	}
	for _, j := range []job{run(taskLibraries, works, suspects...), run(taskLoad, false, sound...)} {
		more, err := libraries(ctx, j)
		if err != nil {
			return after, err
		}
		merge(&after, more)
	}
	after.Application = first.Application
	if app := first.Application; app != nil && slices.ContainsFunc(app.Data, func(d diagnosis.Data) bool { return d.Path == "" }) {
		more, err := spawn(ctx, run(taskBundles, false))
		if err != nil {
			return after, err
		}
		merge(&after, more)
	}
	if slices.Contains(areas, diagnosis.AreaCache) {
		var more diagnosis.Facts
		more, err = spawn(ctx, run(taskCache, false))
		merge(&after, more)
	}
	return after, err
}

// editedEnvironment returns this process's environment after edits of variables.
func editedEnvironment(edits []diagnosis.Edit) []string {
	env := os.Environ()
	for _, e := range edits {
		env = slices.DeleteFunc(env, func(entry string) bool {
			name, _, _ := strings.Cut(entry, "=")
			return name == e.Name || runtime.GOOS == "windows" && strings.EqualFold(name, e.Name)
		})
		if e.Kind == diagnosis.EditSet {
			env = append(env, e.Name+"="+e.Value)
		}
	}
	return env
}

// editedVariables is editedEnvironment for the variables in the facts.
func editedVariables(before map[string]string, edits []diagnosis.Edit) map[string]string {
	env := map[string]string{}
	maps.Copy(env, before)
	for _, e := range edits {
		delete(env, e.Name)
		if e.Kind == diagnosis.EditSet {
			env[e.Name] = e.Value
		}
	}
	return env
}
