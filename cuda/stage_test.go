package cuda_test

import (
	"slices"

	"github.com/purecuda/purecuda/cuda"
)

// checkStagedCopy moves a slice that is long enough for whole chunks, and ends inside a page.
func checkStagedCopy(r *rig) {
	const n = 48<<20/8 + 12345
	want, host := make([]uint64, n), make([]uint64, n+1)
	for i := range want {
		want[i] = ^uint64(i)
	}
	b := own(cuda.Upload(r.s, want))(r)

	// Parts this small are not staged, so a fault in the download cannot hide one in the upload.
	first := 0
	for part := range slices.Chunk(host[:n], 1<<18) {
		r.ok(must(b.Slice(first, first+len(part)))(r).CopyTo(r.s, part))
		first += len(part)
	}
	same(r, host[:n], want)

	for start := range 2 { // one of the two is aligned to 16 bytes
		clear(host)
		r.ok(b.CopyTo(r.s, host[start:][:n]))
		same(r, host[start:][:n], want)
		if outside := host[(1-start)*n]; outside != 0 {
			r.Errorf("the element beside the slice is %#x, want 0", outside)
		}
	}
}
