package cuda

import (
	"cmp"
	"runtime"
	"sync"
	"unsafe"

	"github.com/purecuda/purecuda/cuda/sys/cu"
)

// The driver copies pageable memory through its own pinned buffer on one
// thread, which is several times slower than the bus. A large copy is instead
// cut into pieces that several goroutines move through pinned chunks.
const (
	chunkSize  = 2 << 20
	leastPiece = 512 << 10
	maxLanes   = 16 // for all copies on a GPU together
)

// stageFrom is the size from which staging repays waking the goroutines.
func (dir direction) stageFrom() int {
	if dir == up {
		return 8 << 20
	}
	return 4 << 20
}

// lanesFor returns how many goroutines pay for a copy. Fourteen fill PCIe 5.
func lanesFor(size int) int { return min(max(size/(2*chunkSize), 4), 14, runtime.GOMAXPROCS(0)) }

// lane is one goroutine's two chunks: it works on one while the bus has the other.
type lane struct {
	stream cu.CUstream // for a copy whose first lane this is
	memory unsafe.Pointer
	moved  [2]cu.CUevent
}

func (l *lane) chunk(i, size int) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(l.memory, i*chunkSize)), size)
}

func (l *lane) setUp() error {
	return cmp.Or(
		createStream(&l.stream, 0),
		cu.MemHostAlloc(&l.memory, 2*chunkSize, 0),
		cu.EventCreate(&l.moved[0], cu.CU_EVENT_DISABLE_TIMING),
		cu.EventCreate(&l.moved[1], cu.CU_EVENT_DISABLE_TIMING),
	)
}

func (l *lane) free() error {
	var err error
	for _, event := range l.moved {
		if event != 0 {
			err = cmp.Or(err, cu.EventDestroy_v2(event))
		}
	}
	if l.memory != nil {
		err = cmp.Or(err, cu.MemFreeHost(l.memory))
	}
	if l.stream != 0 {
		err = cmp.Or(err, cu.StreamDestroy_v2(l.stream))
	}
	return err
}

// lanePool makes lanes on demand, up to maxLanes. Its methods run under the context.
type lanePool struct {
	mu   sync.Mutex
	idle []*lane
	made int
}

// take returns up to n lanes, without waiting for any.
func (p *lanePool) take(n int) []*lane {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) < n && p.made < maxLanes {
		l := new(lane)
		if l.setUp() != nil {
			_ = l.free() // the copy works with fewer lanes, or none
			break
		}
		p.idle, p.made = append(p.idle, l), p.made+1
	}
	rest := max(len(p.idle)-n, 0)
	taken := append([]*lane(nil), p.idle[rest:]...)
	p.idle = p.idle[:rest]
	return taken
}

func (p *lanePool) put(lanes []*lane) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, lanes...)
}

func (p *lanePool) free() error {
	var err error
	for _, l := range p.idle {
		err = cmp.Or(err, l.free())
	}
	return err
}

// staging is one copy, shared by its lanes.
type staging struct {
	ptr   cu.CUdeviceptr
	host  []byte
	lanes int
	// All lanes queue on one stream, which keeps the bus busier than one for each.
	stream cu.CUstream

	mu    sync.Mutex
	taken int
}

// next claims a piece, which is empty at the end. The bus idles between pieces, so most
// are large. The first and last are small, since nothing overlaps with their copy on the host.
func (c *staging) next() (cu.CUdeviceptr, []byte) {
	const page = 4096
	c.mu.Lock()
	defer c.mu.Unlock()
	start, rest := c.taken, len(c.host)-c.taken
	size := min(start, rest) / c.lanes &^ (page - 1)
	c.taken += min(max(size, leastPiece), chunkSize, rest)
	return c.ptr + cu.CUdeviceptr(start), c.host[start:c.taken]
}

// stage does a whole copy, under the context and once the work before it is done.
// It reports false if no lane is free.
func (s *Stream) stage(dir direction, ptr cu.CUdeviceptr, host []byte) (bool, error) {
	g := s.gpu
	lanes := g.lanes.take(lanesFor(len(host)))
	if len(lanes) == 0 {
		return false, nil
	}
	defer g.lanes.put(lanes)

	c := &staging{ptr: ptr, host: host, lanes: len(lanes), stream: lanes[0].stream}
	move := c.download
	if dir == up {
		move = c.upload
	}
	errs := make([]error, len(lanes))
	run := func(i int) {
		errs[i] = g.do(func() error { return move(lanes[i]) })
	}
	var others sync.WaitGroup
	for i := 1; i < len(lanes); i++ {
		others.Go(func() { run(i) })
	}
	run(0)
	others.Wait()
	return true, cmp.Or(cmp.Or(errs...), cu.StreamSynchronize(c.stream))
}

// queue starts the bus on chunk i of l.
func (c *staging) queue(l *lane, dir direction, ptr cu.CUdeviceptr, i, size int) error {
	if err := queueCopy(dir, ptr, unsafe.Pointer(&l.chunk(i, size)[0]), size, c.stream); err != nil {
		return err
	}
	return cu.EventRecord(l.moved[i], c.stream)
}

func (c *staging) upload(l *lane) error {
	for i := 0; ; i ^= 1 {
		ptr, piece := c.next()
		if len(piece) == 0 {
			return nil
		}
		if err := cu.EventSynchronize(l.moved[i]); err != nil {
			return err
		}
		copy(l.chunk(i, len(piece)), piece)
		if err := c.queue(l, up, ptr, i, len(piece)); err != nil {
			return err
		}
	}
}

func (c *staging) download(l *lane) error {
	var arriving []byte // where the other chunk's contents go
	for i := 0; ; i ^= 1 {
		ptr, piece := c.next()
		if len(piece) > 0 {
			if err := c.queue(l, down, ptr, i, len(piece)); err != nil {
				return err
			}
		}
		if len(arriving) > 0 {
			if err := cu.EventSynchronize(l.moved[i^1]); err != nil {
				return err
			}
			copyPastCache(arriving, l.chunk(i^1, len(arriving)))
		}
		if arriving = piece; len(piece) == 0 {
			return nil
		}
	}
}

// copyPastCache is copy for a destination that will not be read soon. From 1 MiB on, Go copies with stores
// that bypass the cache, except on Intel CPUs when the destination is aligned to 16 bytes.
// Those stores make a download 1.5 times as fast for each core, so the bulk is given an unaligned start.
func copyPastCache(dst, src []byte) {
	head := 0
	if len(dst) > 1<<20 && uintptr(unsafe.Pointer(&dst[0]))%16 == 0 {
		head = copy(dst[:8], src)
	}
	copy(dst[head:], src[head:])
}
