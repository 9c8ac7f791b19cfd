package imaging

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/cudatest"
	"github.com/purecuda/purecuda/cuda/raster"
	"github.com/purecuda/purecuda/internal/testing/imagetest"
)

var connectivities = []Connectivity{Connect4, Connect8, Connect6, Connect26}

// floodLabels fills each component from its first pixel.
func floodLabels[T Pixel](h imagetest.Host[T], touch Connectivity) (labels imagetest.Host[int32], n int) {
	var steps [][3]int
	for i := range 27 {
		dx, dy, dp := i%3-1, i/3%3-1, i/9-1
		distance := dx*dx + dy*dy + dp*dp
		if (dp == 0 || touch == Connect6 || touch == Connect26) && (distance == 1 || distance > 1 && (touch == Connect8 || touch == Connect26)) {
			steps = append(steps, [3]int{dx, dy, dp})
		}
	}
	labels = imagetest.Host[int32]{Shape: h.Shape, Pix: make([]int32, len(h.Pix))}
	for first, v := range h.Pix {
		if v == 0 || labels.Pix[first] != 0 {
			continue
		}
		n++
		labels.Pix[first] = int32(n)
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			for _, d := range steps {
				x, y, p := queue[0]%h.Width+d[0], queue[0]/h.Width%h.Height+d[1], queue[0]/h.Width/h.Height+d[2]
				i := (p*h.Height+y)*h.Width + x
				if min(x, y, p) >= 0 && x < h.Width && y < h.Height && p < h.Pages && h.Pix[i] != 0 && labels.Pix[i] == 0 {
					labels.Pix[i] = int32(n)
					queue = append(queue, i)
				}
			}
		}
	}
	return labels, n
}

func checkLabel[T Pixel](t *testing.T, s *cuda.Stream, name string, h imagetest.Host[T], touch Connectivity, variant int) {
	t.Helper()
	var n int
	got := imagetest.Apply(t, s, h, h.Shape, variant, func(dst *raster.Image[int32], src *raster.Image[T]) (err error) {
		n, err = Label(s, dst, src, touch)
		return err
	})
	want, wantN := floodLabels(h, touch)
	if n != wantN {
		t.Errorf("%s, %v, connectivity %d: %d components, want %d", name, h.Shape, touch, n, wantN)
	}
	imagetest.Equal(t, fmt.Sprintf("%s, connectivity %d,", name, touch), got, want, 0)
}

func speckle[T Pixel](rng *rand.Rand, shape raster.Shape, density float64) imagetest.Host[T] {
	return imagetest.Make(shape, func(_, _, _, _ int) T { return T(flag(rng.Float64() < density)) * T(1+rng.IntN(255)) })
}

func TestGPULabel(t *testing.T) {
	onEachType(t, testLabel[uint8], testLabel[uint16], testLabel[float32])
}

func testLabel[T Pixel](t *testing.T, s *cuda.Stream, rng *rand.Rand) {
	// At these densities components are at their most tangled.
	critical := map[Connectivity]float64{Connect4: 0.59, Connect8: 0.41, Connect6: 0.31, Connect26: 0.1}
	for i, shape := range append(shapes(rng), imagetest.Shape(96, 12, 9, 1)) {
		shape.Pages, shape.Channels = shape.Pages*shape.Channels, 1
		for j, touch := range connectivities {
			checkLabel(t, s, "noise", speckle[T](rng, shape, critical[touch]), touch, i+j)
			checkLabel(t, s, "noise", speckle[T](rng, shape, rng.Float64()), touch, 0)
		}
	}
}

func TestGPULabelPatterns(t *testing.T) {
	dev, rng := cudatest.Device(t), rand.New(rand.NewPCG(8, 8))
	shape := imagetest.Shape(1100, 1000, 2, 1) // more blocks than the block that sums them has threads
	if testing.Short() {
		shape = imagetest.Shape(100, 70, 2, 1)
	}
	for name, set := range map[string]func(x, y, p int) bool{
		"empty":      func(_, _, _ int) bool { return false },
		"full":       func(_, _, _ int) bool { return true },
		"chessboard": func(x, y, p int) bool { return (x+y+p)%2 == 0 },
		"diagonals":  func(x, y, p int) bool { return (x+y+p)%5 == 0 },
		"snake":      func(x, y, p int) bool { return p == 0 && (x%2 == 0 || y == x/2%2*(shape.Height-1)) },
		"noise":      func(_, _, _ int) bool { return rng.IntN(100) < 42 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := ownStream(t, dev)
			h := imagetest.Make(shape, func(x, y, p, _ int) uint8 { return uint8(flag(set(x, y, p))) })
			for _, touch := range connectivities {
				checkLabel(t, s, name, h, touch, 0)
			}
		})
	}
}
