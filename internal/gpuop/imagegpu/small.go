package imagegpu

import (
	"unsafe"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/raster"
	"github.com/purecuda/purecuda/internal/gpuop/attach"
)

// MaxSmallRadius is the greatest radius of [BlurSmall] and [MorphSmall].
const MaxSmallRadius = 4

// These have twins in smallblur.cuh, smallmorph.cuh and the files that include them.
const smallBlurRows, smallMorphRows = 6, 8

var smallColumns = [...]int{8, 8, 4} // for each pixel type

// small is a module of one filter for one pixel type, with its kernel for each radius from 1.
// A module for all three types would take too long to load.
type small struct {
	*cuda.Module
	kernels [MaxSmallRadius]*cuda.Kernel
}

// smallFields is what the generated types of these modules, such as [Blur8], all consist of.
type smallFields = struct {
	modules                            [1]*cuda.Module
	radius1, radius2, radius3, radius4 *cuda.Kernel
}

// newSmall takes the results of a generated loader.
func newSmall[K ~smallFields](loaded *K, err error) (small, error) {
	if err != nil {
		return small{}, err
	}
	k := smallFields(*loaded)
	return small{k.modules[0], [...]*cuda.Kernel{k.radius1, k.radius2, k.radius3, k.radius4}}, nil
}

type smallCache = attach.Cache[*cuda.Device, small]

var (
	blur8 = smallCache{Close: Unload[small], New: func(dev *cuda.Device) (small, error) {
		return newSmall(LoadBlur8(dev))
	}}
	blur16 = smallCache{Close: Unload[small], New: func(dev *cuda.Device) (small, error) {
		return newSmall(LoadBlur16(dev))
	}}
	blur32 = smallCache{Close: Unload[small], New: func(dev *cuda.Device) (small, error) {
		return newSmall(LoadBlur32(dev))
	}}
	morph8 = smallCache{Close: Unload[small], New: func(dev *cuda.Device) (small, error) {
		return newSmall(LoadMorph8(dev))
	}}
	morph16 = smallCache{Close: Unload[small], New: func(dev *cuda.Device) (small, error) {
		return newSmall(LoadMorph16(dev))
	}}
	morph32 = smallCache{Close: Unload[small], New: func(dev *cuda.Device) (small, error) {
		return newSmall(LoadMorph32(dev))
	}}
)

// BlurSmall is a quicker [Blur.Blur] for a radius from 1 to MaxSmallRadius.
func BlurSmall[T raster.Sample](
	s *cuda.Stream, dst, src *raster.Image[T], radius int, border Border, falloff, scale float32,
) error {
	var cache *smallCache
	switch unsafe.Sizeof(T(0)) { // a constant, so the linker drops the modules of the other types
	case 1:
		cache = &blur8
	case 2:
		cache = &blur16
	default:
		cache = &blur32
	}
	module, err := cache.Get(s.Device())
	if err != nil {
		return err
	}
	e := ExtentOf(src.Shape())
	return module.kernels[radius-1].Launch(s, patches(e, smallColumns[typeIndex[T]()], smallBlurRows),
		dst.Buffer(), src.Buffer(), LayoutOf(dst), LayoutOf(src), e, int32(border), falloff, scale)
}

// MorphSmall is a quicker [Morph.Morph] for a radius from 1 to MaxSmallRadius.
func MorphSmall[T raster.Sample](
	s *cuda.Stream, dst, src *raster.Image[T], radius int, border Border, dilate int32,
) error {
	var cache *smallCache
	switch unsafe.Sizeof(T(0)) {
	case 1:
		cache = &morph8
	case 2:
		cache = &morph16
	default:
		cache = &morph32
	}
	module, err := cache.Get(s.Device())
	if err != nil {
		return err
	}
	e := ExtentOf(src.Shape())
	return module.kernels[radius-1].Launch(s, patches(e, smallColumns[typeIndex[T]()], smallMorphRows),
		dst.Buffer(), src.Buffer(), LayoutOf(dst), LayoutOf(src), e, int32(border), dilate)
}
