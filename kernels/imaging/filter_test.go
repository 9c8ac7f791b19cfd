package imaging

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/cudatest"
	"github.com/purecuda/purecuda/cuda/raster"
	"github.com/purecuda/purecuda/internal/testing/gputest"
	"github.com/purecuda/purecuda/internal/testing/imagetest"
)

var borders = []Border{Reflect, Mirror, Nearest, Wrap, Zero}

// fold bounces an index off the edges until it lies inside.
func (b Border) fold(i, n int) int {
	for i < 0 || i >= n {
		switch {
		case b == Zero:
			return -1
		case b == Nearest || n == 1:
			i = imagetest.Clamp(i, n)
		case b == Wrap && i < 0:
			i += n
		case b == Wrap:
			i -= n
		case b == Reflect && i < 0:
			i = -1 - i
		case b == Reflect:
			i = 2*n - 1 - i
		case i < 0:
			i = -i
		default:
			i = 2*n - 2 - i
		}
	}
	return i
}

func TestReferenceBordersAreAsDocumented(t *testing.T) {
	for b, want := range map[Border]string{Reflect: "dcbaabcddcba", Mirror: "cdcbabcdcbab", Nearest: "aaaaabcddddd", Wrap: "abcdabcdabcd", Zero: "0000abcd0000"} {
		var got []byte
		for i := -4; i < 8; i++ {
			got = append(got, "0abcd"[1+b.fold(i, 4)])
		}
		if string(got) != want {
			t.Errorf("%v: got %s, want %s", b, got, want)
		}
	}
}

// onEachType runs the three instances of a generic test side by side, each on a stream of its own.
func onEachType(t *testing.T, bytes, words, floats func(*testing.T, *cuda.Stream, *rand.Rand)) {
	dev := cudatest.Device(t)
	for name, test := range map[string]func(*testing.T, *cuda.Stream, *rand.Rand){"uint8": bytes, "uint16": words, "float32": floats} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, ownStream(t, dev), rand.New(rand.NewPCG(uint64(len(name)), 7)))
		})
	}
}

// ownStream gives a parallel test a stream to itself. When one thread waits for a stream while another
// launches on it, compute-sanitizer 2025.3 now and then reports faults that did not happen, in C as in Go.
func ownStream(t *testing.T, dev *cuda.Device) *cuda.Stream {
	s, err := dev.NewStream()
	gputest.Check(t, err)
	t.Cleanup(func() { gputest.Check(t, s.Close()) })
	return s
}

// shapes lie on both sides of the sizes of tiles and vectors.
func shapes(rng *rand.Rand) []raster.Shape {
	s := imagetest.Shape
	all := []raster.Shape{s(1, 1, 1, 1), s(0, 3, 1, 1), s(2, 3, 2, 1), s(1, 70, 1, 1), s(256, 5, 1, 1), s(261, 35, 1, 1), s(9, 17, 2, 3)}
	if !testing.Short() {
		all = append(all, s(1030, 1, 1, 1), s(128, 64, 2, 1), s(515, 67, 1, 1), s(260, 3, 1, 2), s(1+rng.IntN(300), 1+rng.IntN(70), 1+rng.IntN(3), 1))
	}
	return all
}

// awkward is noise with many ties and extremes, and for floats every special value.
func awkward[T Pixel](rng *rand.Rand, shape raster.Shape) imagetest.Host[T] {
	special := []T{0, 1, T(white[T]())}
	if isFloat[T]() {
		for _, bits := range []uint32{1, 1 << 31, 0x7f800000, 0xff800000, 0x7fc00000, 0xffc00000, 0xff7fffff} {
			special = append(special, T(math.Float32frombits(bits)))
		}
	}
	h := imagetest.Random[T](rng, shape)
	rarity := []int{2, 10, 3000}[rng.IntN(3)]
	for i := range h.Pix {
		if rng.IntN(rarity) == 0 {
			h.Pix[i] = special[rng.IntN(len(special))]
		}
	}
	return h
}

// windowFilter is an operation with its reference.
type windowFilter[T Pixel] struct {
	name      string
	run       func(s *cuda.Stream, dst, src *raster.Image[T], radius int, b Border) error
	reference func(h imagetest.Host[T], radius int, b Border) imagetest.Host[T]
	input     func(*rand.Rand, raster.Shape) imagetest.Host[T]
	tolerance float64
}

// check tries each shape with each radius. Over the cases it takes every border
// with every alignment; on images smaller than a window it takes all borders.
func (f windowFilter[T]) check(t *testing.T, s *cuda.Stream, rng *rand.Rand, shapes []raster.Shape, radii ...int) {
	t.Helper()
	n := 0
	for _, shape := range shapes {
		for _, radius := range radii {
			h := f.input(rng, shape)
			rounds := 1
			if len(h.Pix) < 20 || radius == 1 || radius == 2 {
				rounds = len(borders)
			}
			for range rounds {
				n++
				b, variant := borders[n%len(borders)], []int{0, 3, 0, 1, 0, 2, 0}[n%7]
				got := imagetest.Apply(t, s, h, shape, variant, func(dst, src *raster.Image[T]) error { return f.run(s, dst, src, radius, b) })
				imagetest.Equal(t, fmt.Sprintf("%s, radius %d, %v, variant %d,", f.name, radius, b, variant), got, f.reference(h, radius, b), f.tolerance)
			}
		}
	}
}

func medianFilter[T Pixel]() windowFilter[T] {
	return windowFilter[T]{name: "Median", run: Median[T], input: awkward[T],
		reference: func(h imagetest.Host[T], r int, b Border) imagetest.Host[T] {
			return imagetest.Filter(h, r, r, 0, b.fold, imagetest.Median[T])
		}}
}

func TestGPUMedian(t *testing.T) {
	onEachType(t, testMedian[uint8], testMedian[uint16], testMedian[float32])
}

func testMedian[T Pixel](t *testing.T, s *cuda.Stream, rng *rand.Rand) {
	f, shape := medianFilter[T](), imagetest.Shape
	f.check(t, s, rng, shapes(rng), 0, 1, 2, 3)
	f.check(t, s, rng, []raster.Shape{shape(35, 131, 1, 1)}, 4, 5, 6, 7)
	f.check(t, s, rng, []raster.Shape{shape(1, 1, 1, 1), shape(3, 2, 1, 1), shape(37, 34, 1, 1), shape(5, 9, 2, 2)}, 4, 7, 8, 15, 16)
}

func TestGPURunningMedian(t *testing.T) {
	onEachType(t, testRunningMedian[uint8], testRunningMedian[uint16], testRunningMedian[float32])
}

func testRunningMedian[T Pixel](t *testing.T, s *cuda.Stream, rng *rand.Rand) {
	f := windowFilter[T]{name: "RunningMedian", run: RunningMedian[T], input: awkward[T],
		reference: func(h imagetest.Host[T], r int, b Border) imagetest.Host[T] {
			return imagetest.Filter(h, 0, 0, r, b.fold, imagetest.Median[T])
		}}
	shape := imagetest.Shape
	f.check(t, s, rng, []raster.Shape{shape(1, 1, 1, 1), shape(2, 1, 2, 1), shape(37, 9, 11, 1), shape(32, 3, 21, 1), shape(3, 2, 131, 3)}, 0, 1, 2, 3, 7, 12, 13, 40)
	// Stacks that fill one run of the ranked kernels exactly, or take several.
	f.check(t, s, rng, []raster.Shape{shape(5, 1, 230, 1), shape(1, 2, 998, 1)}, 13, 127)
	if !testing.Short() {
		f.check(t, s, rng, []raster.Shape{shape(2, 1, 3, 1), shape(3, 1, 2100, 1)}, 50, 250, maxRankedRadius, maxRankedRadius+1)
	}
}

func TestGPUMorphology(t *testing.T) {
	onEachType(t, testMorphology[uint8], testMorphology[uint16], testMorphology[float32])
}

func testMorphology[T Pixel](t *testing.T, s *cuda.Stream, rng *rand.Rand) {
	for _, f := range []windowFilter[T]{
		{name: "Erode", run: Erode[T], input: awkward[T], reference: extremeOf(slices.MinFunc[[]T])},
		{name: "Dilate", run: Dilate[T], input: awkward[T], reference: extremeOf(slices.MaxFunc[[]T])},
	} {
		f.check(t, s, rng, shapes(rng), 1, 4, 8)
		// In noise a wide window nearly always holds the extreme, wherever its edge lies.
		f.input = func(rng *rand.Rand, shape raster.Shape) imagetest.Host[T] {
			h := imagetest.Make(shape, func(_, _, _, _ int) T { return 100 })
			for range 8 {
				h.Pix[rng.IntN(len(h.Pix))] = T(rng.IntN(200))
			}
			return h
		}
		f.check(t, s, rng, wideShapes, wideRadii...)
	}
}

var (
	wideShapes = []raster.Shape{imagetest.Shape(3, 2, 1, 1), imagetest.Shape(270, 18, 1, 1), imagetest.Shape(3, 270, 2, 2)}
	wideRadii  = []int{0, 2, 3, 5, 7, 17, maxFusedRadius, maxFusedRadius + 1}
)

func extremeOf[T Pixel](pick func([]T, func(a, b T) int) T) func(imagetest.Host[T], int, Border) imagetest.Host[T] {
	best := func(window []T) T { return pick(window, imagetest.Order) }
	return func(h imagetest.Host[T], r int, b Border) imagetest.Host[T] {
		return imagetest.Filter(imagetest.Filter(h, r, 0, 0, b.fold, best), 0, r, 0, b.fold, best)
	}
}

func TestGPUBlur(t *testing.T) {
	onEachType(t, testBlur[uint8], testBlur[uint16], testBlur[float32])
}

func testBlur[T Pixel](t *testing.T, s *cuda.Stream, rng *rand.Rand) {
	sigma := func(radius int) float64 { return (float64(radius) + 0.3) / 4 }
	gaussian := func(s *cuda.Stream, dst, src *raster.Image[T], r int, b Border) error {
		return Gaussian(s, dst, src, sigma(r), b)
	}
	for _, f := range []windowFilter[T]{
		{name: "Box", run: Box[T], reference: blurOf[T](func(_, _ int) float64 { return 1 })},
		{name: "Gaussian", run: gaussian, reference: blurOf[T](func(d, r int) float64 { return math.Exp(-float64(d*d) / (2 * sigma(r) * sigma(r))) })},
	} {
		f.input, f.tolerance = imagetest.Random[T], 1
		if isFloat[T]() {
			f.tolerance = 3e-6
		}
		f.check(t, s, rng, shapes(rng), 1, 4, 8)
		f.check(t, s, rng, wideShapes, wideRadii...)

		// A tolerance would hide wrong rounding, but a flat image must not change at all.
		if !isFloat[T]() {
			f.input, f.tolerance = func(_ *rand.Rand, shape raster.Shape) imagetest.Host[T] {
				return imagetest.Make(shape, func(_, _, _, _ int) T { return T(white[T]()) - 1 })
			}, 0
			f.reference = func(h imagetest.Host[T], _ int, _ Border) imagetest.Host[T] { return h }
			run := f.run
			f.run = func(s *cuda.Stream, dst, src *raster.Image[T], r int, _ Border) error {
				return run(s, dst, src, r, Reflect)
			}
			f.check(t, s, rng, wideShapes[1:2], wideRadii...)
		}
	}
}

func blurOf[T Pixel](weight func(d, radius int) float64) func(imagetest.Host[T], int, Border) imagetest.Host[T] {
	return func(h imagetest.Host[T], r int, b Border) imagetest.Host[T] {
		weights, sum := make([]float64, 2*r+1), 0.0
		for i := range weights {
			weights[i] = weight(i-r, r)
			sum += weights[i]
		}
		rows := imagetest.Filter(h, r, 0, 0, b.fold, func(w []T) float32 { return float32(imagetest.Dot(w, weights) / sum) })
		return imagetest.Filter(rows, 0, r, 0, b.fold, func(w []float32) T { return imagetest.Round[T](imagetest.Dot(w, weights) / sum) })
	}
}

func TestGPUBlurKeepsNaNInsideItsWindow(t *testing.T) {
	s := cudatest.Device(t).Stream()
	near := func(r int) imagetest.Host[float32] {
		return imagetest.Make(imagetest.Shape(40, 40, 1, 1), func(x, y, _, _ int) float32 {
			if max(x-20, 20-x, y-20, 20-y) <= r {
				return float32(math.NaN())
			}
			return 0
		})
	}
	got := imagetest.Apply(t, s, near(0), near(0).Shape, 0, func(dst, src *raster.Image[float32]) error { return Box(s, dst, src, 3, Reflect) })
	imagetest.Equal(t, "Box", got, near(3), 0)
}

func TestGPUOverlap(t *testing.T) {
	s := cudatest.Device(t).Stream()
	h := imagetest.Random[uint16](rand.New(rand.NewPCG(3, 3)), imagetest.Shape(300, 70, 3, 1))
	from, to := image.Rect(0, 0, 297, 65), image.Rect(3, 5, 300, 70)
	for name, f := range map[string]func(dst, src *raster.Image[uint16]) error{
		"Invert":        func(dst, src *raster.Image[uint16]) error { return Invert(s, dst, src) },
		"Median":        func(dst, src *raster.Image[uint16]) error { return Median(s, dst, src, 1, Wrap) },
		"Gaussian":      func(dst, src *raster.Image[uint16]) error { return Gaussian(s, dst, src, 1, Wrap) },
		"RunningMedian": func(dst, src *raster.Image[uint16]) error { return RunningMedian(s, dst, src, 1, Wrap) },
	} {
		m := imagetest.Upload(t, s, h, true)
		gputest.Check(t, f(m.Image, m.Image))
		imagetest.Equal(t, name+" in place", m.Host(), imagetest.Apply(t, s, h, h.Shape, 0, f), 0)

		m = imagetest.Upload(t, s, h, true)
		src, _ := m.Sub(from)
		dst, _ := m.Sub(to)
		gputest.Check(t, f(dst, src))
		part := imagetest.Apply(t, s, imagetest.Make(src.Shape(), h.At), src.Shape(), 0, f)
		imagetest.Equal(t, name+" between views", m.Host(), imagetest.Make(h.Shape, func(x, y, p, c int) uint16 {
			if image.Pt(x, y).In(to) {
				return part.At(x-to.Min.X, y-to.Min.Y, p, c)
			}
			return h.At(x, y, p, c)
		}), 0)
	}
}

func TestGPUGraphAndGoroutines(t *testing.T) {
	dev := cudatest.Device(t)
	s, f := dev.Stream(), medianFilter[uint8]()
	h := imagetest.Random[uint8](rand.New(rand.NewPCG(4, 4)), imagetest.Shape(40, 30, 1, 1))
	once := f.reference(h, 1, Mirror)

	var wg sync.WaitGroup
	var images [4]imagetest.Placed[uint8]
	for i := range images {
		images[i] = imagetest.Upload(t, s, h, true)
		wg.Go(func() {
			if err := Median(s, images[i].Image, images[i].Image, 1, Mirror); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for _, m := range images {
		imagetest.Equal(t, "Median from a goroutine", m.Host(), once, 0)
	}

	m := images[0]
	g, err := dev.Capture(func(s *cuda.Stream) error { return Median(s, m.Image, m.Image, 1, Mirror) })
	gputest.Check(t, err)
	defer g.Close()
	gputest.Check(t, g.Launch(s))
	imagetest.Equal(t, "Median in a graph", m.Host(), f.reference(once, 1, Mirror), 0)
}
