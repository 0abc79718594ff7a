"""Padding, interpolation and pixel shuffling."""

from tests.core.operators.cases import each

CASES = [
    *each(
        "constant reflect replicate circular",
        "F.pad(f(2, 4), (2, 1), '@@')",
        "F.pad(nc(2, 2, 3, 4), (1, 2, 0, 2), '@@')",
        "F.pad(f(1, 3, 4), (-1, 2, 1, -1), '@@')",
        "F.pad(f(1, 2, 3, 2), (1, 1, 2, 0, 0, 1), '@@')",
        "F.pad(f(0, 2, 3), [1, 1], '@@')",
        "F.pad(f(2, 3), (0, 0), '@@')",
        "F.pad(ints(2, 3), (1, 1), '@@')",
        "! F.pad(f(2, 3), (1,), '@@')",
        "! F.pad(f(2, 3), (-2, -2), '@@')",
    ),
    "F.pad(f(2, 3), (1, 0, 2, 1), value=-2.5)",
    "F.pad(f(3), ())",
    "F.pad(f(0), (1, 1))",
    "F.pad(f(2, 3), (-1, -2))",
    "F.pad(ints(3), (1, 1), value=2.7)",
    "F.pad(bools(3), (1, 0), value=True)",
    "F.pad(c(3), (1, 0), value=-inf)",
    "F.pad(f(1, 2), (5, 5), 'replicate')",
    "! F.pad(f(1, 2), (2, 0), 'reflect')",
    "! F.pad(f(1, 2), (3, 0), 'circular')",
    "! F.pad(f(2), (1, 1), 'reflect')",
    "! F.pad(f(2), (1, 1, 1, 1))",
    "! F.pad(f(1, 2), (1, 1), 'edge')",
    "! F.pad(f(1, 2), (1, 1), 'reflect', 1)",
    "! F.pad(f(2), 1)",
    *each(
        "Zero Reflection Replication Circular",
        "nn.@@Pad1d((1, 2))(f(2, 3))",
        "nn.@@Pad2d(1)(f(2, 3, 2))",
        "nn.@@Pad3d(1)(f(1, 2, 3, 2))",
    ),
    "nn.ConstantPad2d((1, 0, 0, 1), 3.0)(f(2, 2))",
    *each(
        "size=(7,3) size=1 size=(4,5) scale_factor=2 scale_factor=(1.7,0.6) "
        "scale_factor=1.7,recompute_scale_factor=True size=(2,13)",
        *[
            f"F.interpolate(f(1, 2, 4, 5), @@, mode={mode})"
            for mode in [
                "'nearest'",
                "'nearest-exact'",
                "'area'",
                "'bilinear'",
                "'bilinear', align_corners=True",
                "'bilinear', antialias=True",
                "'bicubic'",
                "'bicubic', align_corners=True",
                "'bicubic', antialias=True",
            ]
        ],
    ),
    *each("nearest nearest-exact linear area", "F.interpolate(f(2, 2, 4), 7, mode='@@')"),
    *each(
        "nearest nearest-exact trilinear area",
        "F.interpolate(f(1, 2, 2, 3, 2), (3, 2, 4), mode='@@')",
    ),
    *each(
        "'nearest' 'bilinear' 'bicubic' 'bilinear',antialias=True 'bicubic',antialias=True",
        "F.interpolate(c(1, 2, 4, 5), scale_factor=(1.1, 1.5), mode=@@)",
    ),
    "F.interpolate(f32(1, 1, 3, 3), 5, mode='bilinear')",
    "F.interpolate(f(0, 1, 3, 3), 5)",
    "F.interpolate(labels(9, 1, 1, 3, 3).byte(), 5)",
    "nn.Upsample(scale_factor=2, mode='bilinear')(nc(1, 2, 2, 3))",
    "nn.UpsamplingBilinear2d(size=(3, 4))(f(1, 2, 2, 3))",
    "nn.UpsamplingNearest2d(scale_factor=3)(f(1, 2, 2, 3))",
    *each(
        "size=None size=2,scale_factor=2 size=(2,2,2) size=2,align_corners=True size=0 "
        "size=2,mode='linear' size=2,mode='cubic' size=2,antialias=True size=2.5 scale_factor=0.1",
        "! F.interpolate(f(1, 1, 3, 3), @@)",
    ),
    "! F.interpolate(f(3, 3), 2)",
    "! F.interpolate(f(1, 3, 3), 2, mode='bilinear')",
    "! F.interpolate(ints(1, 1, 3, 3), 2)",
    "nn.PixelShuffle(2)(f(2, 8, 2, 3))",
    "nn.PixelUnshuffle(2)(nc(2, 4, 2))",
    "! F.pixel_shuffle(f(3, 2, 2), 2)",
    "! F.pixel_unshuffle(f(1, 3, 2), 2)",
]
