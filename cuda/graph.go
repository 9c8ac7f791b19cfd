package cuda

import (
	"cmp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/purecuda/purecuda/cuda/sys/cu"
)

// Graph is recorded work that can be queued again at the cost of about one launch.
// It keeps the buffers and modules that it uses, even after they are closed.
type Graph struct {
	resource
	stream *Stream // libraries keep the graph's handles and workspaces on it
	name   string

	mu   sync.Mutex // the driver's graph objects are not thread-safe
	exec cu.CUgraphExec
}

// recording collects what a capture uses.
type recording struct {
	returned atomic.Bool // from the user's function, which is before the driver ends the capture

	mu      sync.Mutex
	ended   atomic.Bool
	seen    map[*resource]bool
	kept    []*resource
	kernels launchHistory
}

func (c *recording) active() bool { return c != nil && !c.ended.Load() }

// keep holds r for the graph, and reports whether a capture is running.
func (c *recording) keep(r *resource) bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended.Load() {
		return false
	}
	if !c.seen[r] {
		r.hold()
		c.seen[r], c.kept = true, append(c.kept, r)
	}
	return true
}

func (c *recording) end() []*resource {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended.Store(true)
	c.seen = nil
	return c.kept
}

// Capture calls f with a new stream and records what f queues on it, without
// running it. Kernel arguments are recorded by value, and memory by address.
// Other streams work as usual meanwhile.
//
// Launches, fills, copies between buffers and pinned memory, and most library
// calls that only queue work can be recorded. Copies of Go slices, [CopyPeer],
// [Managed.Prefetch], [Graph.Launch], events and Sync cannot, and return an
// error. [Alloc] allocates once, not at each launch of the graph.
//
// Using the stream after f returns is an error. Capture fails if f returns an
// error or queues nothing.
func (d *Device) Capture(f func(s *Stream) error) (*Graph, error) {
	const op = "capture a graph"
	if f == nil {
		return nil, isNil(op, "the function")
	}
	if err := d.enter(op); err != nil {
		return nil, err
	}
	defer d.leave()
	s, err := d.newStream(op, 0, true, &recording{seen: map[*resource]bool{}})
	if err != nil {
		return nil, err
	}
	g := &Graph{stream: s}
	g.dev = d
	recorded := false
	defer func() {
		if !recorded { // f failed or panicked
			_ = g.free()
		}
	}()
	if err := g.record(op, f); err != nil {
		return nil, err
	}
	recorded = true
	g.name = "a graph"
	if kernels := s.recording.kernels.names(); len(kernels) > 0 {
		g.name += " (" + strings.Join(kernels, ", ") + ")"
	}
	if err := d.adopt(op, &g.resource, g); err != nil {
		return nil, err
	}
	return g, nil
}

func (g *Graph) record(op string, f func(*Stream) error) (err error) {
	s := g.stream
	if err := s.enter(op); err != nil {
		return err
	}
	defer s.release()
	// The relaxed mode is tied to no thread and forbids nothing to other goroutines.
	err = s.gpu.call(op, func() error { return cu.StreamBeginCapture_v2(s.handle, cu.CU_STREAM_CAPTURE_MODE_RELAXED) })
	if err != nil {
		return err
	}
	defer func() {
		s.recording.returned.Store(true)
		err = cmp.Or(err, s.gpu.call(op, func() error { return g.instantiate(op) }))
		g.parts = s.recording.end()
	}()
	return f(s)
}

func (g *Graph) instantiate(op string) error {
	var (
		graph cu.CUgraph
		nodes uint64
	)
	if err := cu.StreamEndCapture(g.stream.handle, &graph); err != nil {
		return err
	}
	err := cu.GraphGetNodes(graph, nil, &nodes)
	if err == nil && nodes == 0 {
		err = invalid(op, "nothing was queued on the stream that Capture passed to the function")
	}
	if err == nil {
		err = cu.GraphInstantiateWithFlags(&g.exec, graph, 0)
	}
	return cmp.Or(err, cu.GraphDestroy(graph))
}

// Launch queues the recorded work on s. Launches of one graph never overlap,
// even on different streams.
func (g *Graph) Launch(s *Stream) error {
	const op = "launch a graph"
	if g == nil {
		return isNil(op, "the graph")
	}
	if err := s.enterLive(op); err != nil {
		return err
	}
	defer s.release()
	if err := g.admit(s); err != nil {
		return s.refused(op, "the graph", err)
	}
	defer g.release()
	s.gpu.recent.add(&g.name)
	g.mu.Lock()
	err := s.quickly(func() error { return cu.GraphLaunch(g.exec, s.handle) })
	g.mu.Unlock()
	return s.launched(op, g.name, err)
}

// Close waits for the streams that the graph was launched on, and frees it and
// what only it still kept.
func (g *Graph) Close() error {
	if g == nil {
		return nil
	}
	return g.close()
}

func (g *Graph) describe() string { return g.name }

func (g *Graph) free() error {
	var err error
	if g.exec != 0 {
		err = g.freeWhenIdle(func() error { return cu.GraphExecDestroy(g.exec) })
	}
	err = cmp.Or(err, g.stream.shut())
	for _, part := range g.parts {
		part.release()
	}
	return err
}
