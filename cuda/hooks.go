package cuda

import (
	"slices"
	"sync"
)

// closeHooks holds the functions given to OnClose.
type closeHooks struct {
	mu    sync.Mutex
	funcs []func()
	ran   bool
	busy  bool
}

func (h *closeHooks) add(what string, f func()) error {
	const op = "add a close function"
	if f == nil {
		return isNil(op, "the function")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ran {
		return closed(op, what)
	}
	h.funcs = append(h.funcs, f)
	return nil
}

func (h *closeHooks) running() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.busy
}

// run calls the functions, newest first. It reports false if another call is
// doing so now, which will then go on to close their owner.
func (h *closeHooks) run() bool {
	h.mu.Lock()
	funcs, busy := h.funcs, h.busy
	h.funcs, h.ran, h.busy = nil, true, true
	h.mu.Unlock()
	if busy {
		return false
	}
	for _, f := range slices.Backward(funcs) {
		f()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.busy = false
	return true
}
