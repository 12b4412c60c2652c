"""torchvision's classifiers, segmenters and detectors, cut down."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import nn
from torch_recipes import Lambda, add_torch, floats, pixels, torch_model
from torchvision import models, ops
from torchvision.models import detection, segmentation, video

IMAGE = floats(1, 3, 32, 32)


def small_resnet():
    blocks = [models.resnet.BasicBlock(16, 16), models.resnet.Bottleneck(16, 4, groups=2)]
    stem = [ops.Conv2dNormActivation(3, 16, 7, 2), nn.MaxPool2d(3, 2, 1)]
    return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10))


def efficientnet():
    plain, fused = models.efficientnet.MBConvConfig, models.efficientnet.FusedMBConvConfig
    stages = [fused(1, 3, 1, 8, 8, 1), fused(2, 3, 2, 8, 16, 1), plain(4, 5, 2, 16, 24, 2)]
    return models.EfficientNet(stages, 0.2, num_classes=10, last_channel=32)


def regnet():
    blocks = models.regnet.BlockParams([1, 2], [16, 32], [8, 8], [1, 1], [2, 2], se_ratio=0.25)
    return models.RegNet(blocks, num_classes=10, stem_width=8)


def convnext():
    stage = models.convnext.CNBlockConfig
    return models.ConvNeXt([stage(12, 24, 1), stage(24, None, 2)], num_classes=10)


def mobilenet():
    stages = [[1, 8, 1, 1], [4, 16, 2, 2], [4, 24, 1, 2]]
    return models.MobileNetV2(10, 0.5, stages)


def swin(**options):
    return models.SwinTransformer([4, 4], 12, [2, 2], [2, 4], [3, 3], num_classes=10, **options)


def maxvit():
    return models.MaxVit((32, 32), 8, 2, [8, 16], [1, 1], 4, 0.0, num_classes=10)


def inception():
    blocks = [models.GoogLeNet(init_weights=False).inception3a, nn.MaxPool2d(3, 2, ceil_mode=True)]
    return nn.Sequential(nn.Conv2d(3, 192, 3, 4), *blocks, nn.LocalResponseNorm(5))


shufflenet = partial(models.ShuffleNetV2, [2, 2, 2], [8, 16, 24, 32, 48], 10)
densenet = partial(models.DenseNet, 4, (2, 3), 8, 2, num_classes=10)
vit = partial(models.VisionTransformer, 32, 8, 2, 2, 16, 32, num_classes=10)
swin_v2 = partial(
    swin,
    block=models.swin_transformer.SwinTransformerBlockV2,
    downsample_layer=models.swin_transformer.PatchMergingV2,
)
OPEN_IMAGE = floats("batch", 3, "height", "width")
OPEN = {"batch": (2, 1), "height": (32, 45), "width": (40, 33)}

add_torch("resnet", small_resnet, IMAGE, script=7)
add_torch("resnet_open", small_resnet, OPEN_IMAGE, script=13, dynamo=18, **OPEN)
add_torch("mobilenet", mobilenet, IMAGE, script=13)
add_torch("efficientnet", efficientnet, IMAGE, script=13, dynamo=20)
add_torch("regnet", regnet, IMAGE, script=11)
add_torch("convnext", convnext, IMAGE, script=12, dynamo=21)
add_torch("shufflenet", shufflenet, floats("batch", 3, 64, 64), script=11, dynamo=18, batch=(2, 1))
add_torch("densenet", densenet, IMAGE, script=10)
add_torch("squeezenet", partial(models.SqueezeNet, "1_1", 10), floats(1, 3, 48, 48), script=9)
add_torch("inception", inception, IMAGE, script=13)
add_torch("vit", vit, floats("batch", 3, 32, 32), script=14, batch=(2, 3))
add_torch("swin", swin, IMAGE, script=17, dynamo=20)
add_torch("swin_v2", swin_v2, IMAGE, script=16)
add_torch("maxvit", maxvit, IMAGE, script=17)


@torch_model(floats(1, 3, 4, 16, 16), script=13, dynamo=18)
def video_resnet():
    block = video.resnet.BasicBlock(8, 8, video.resnet.Conv2Plus1D)
    pools = [nn.MaxPool3d(2), nn.AdaptiveAvgPool3d(1)]
    return nn.Sequential(nn.Conv3d(3, 8, (3, 5, 5), (1, 2, 2), 1), block, *pools)


def backbone():
    layers = nn.Sequential(*(ops.Conv2dNormActivation(c, 16, stride=2) for c in (3, 16, 16)))
    layers.out_channels = 16
    return layers


@torch_model(OPEN_IMAGE, script=13, dynamo=18, **OPEN)
def deeplab():
    def segment(features, head, x):
        y = F.interpolate(head(features(x)), x.shape[-2:], mode="bilinear")
        return y, y.argmax(1)

    return Lambda(segment, backbone(), segmentation.deeplabv3.ASPP(16, [2, 3], 8))


@torch_model(floats(1, 4, 20, 20), floats(1, 8, 10, 10), floats(1, 16, 5, 5), script=11, dynamo=18)
def feature_pyramid():
    pyramid = ops.FeaturePyramidNetwork(
        [4, 8, 16], 8, ops.feature_pyramid_network.LastLevelMaxPool()
    )
    return Lambda(lambda p, *x: tuple(p(dict(zip("abc", x, strict=True))).values()), pyramid)


def detector(model):
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.reset_parameters()  # or else all scores tie
    return Lambda(lambda m, image: tuple(m([image])[0].values()), model)


def anchors():
    return detection.anchor_utils.AnchorGenerator(((8, 24),), ((0.5, 1.0),))


def two_stage(kind, **heads):
    return kind(
        backbone(),
        min_size=48,
        max_size=64,
        rpn_anchor_generator=anchors(),
        rpn_pre_nms_top_n_test=30,
        rpn_post_nms_top_n_test=10,
        box_roi_pool=ops.MultiScaleRoIAlign(["0"], 3, 2),
        box_head=detection.faster_rcnn.TwoMLPHead(16 * 9, 16),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(16, 3),
        box_detections_per_img=5,
        **heads,
    )


PHOTO = pixels(3, 40, 48)


@torch_model(PHOTO, script=11)
def faster_rcnn():
    return detector(two_stage(detection.FasterRCNN))


@torch_model(PHOTO, script=16)
def mask_rcnn():
    heads = {
        "mask_roi_pool": ops.MultiScaleRoIAlign(["0"], 4, 2),
        "mask_head": detection.mask_rcnn.MaskRCNNHeads(16, [8], 1),
        "mask_predictor": detection.mask_rcnn.MaskRCNNPredictor(8, 8, 3),
    }
    return detector(two_stage(detection.MaskRCNN, **heads))


@torch_model(PHOTO, script=13)
def keypoint_rcnn():
    heads = {
        "keypoint_roi_pool": ops.MultiScaleRoIAlign(["0"], 4, 2),
        "keypoint_head": detection.keypoint_rcnn.KeypointRCNNHeads(16, [8]),
        "keypoint_predictor": detection.keypoint_rcnn.KeypointRCNNPredictor(8, 3),
    }
    return detector(two_stage(detection.KeypointRCNN, **heads))


@torch_model(PHOTO, script=13)
def retinanet():
    limits = {"topk_candidates": 20, "detections_per_img": 8}
    return detector(
        detection.RetinaNet(backbone(), 3, 48, 64, anchor_generator=anchors(), **limits)
    )


@torch_model(PHOTO, script=14)
def ssd():
    features = backbone()
    features.out_channels = [16]
    boxes = detection.anchor_utils.DefaultBoxGenerator([[2]], scales=[0.2, 0.5])
    return detector(detection.ssd.SSD(features, boxes, (48, 48), 3, detections_per_img=8))


@torch_model(floats("batch", 3, 32, 32), script=12, dynamo=18, batch=(2, 1))
def yolo_head():
    def detect(stem, head, bins, x):
        x = torch.cat([x[..., i::2, j::2] for i in (0, 1) for j in (0, 1)], 1)
        a, b = F.silu(stem(x)).chunk(2, 1)
        x = head(torch.cat([a, b, F.max_pool2d(b, 5, 1, 2)], 1))
        n, _, h, w = x.shape
        box, classes = x.view(n, 19, -1).split((16, 3), 1)
        near, far = (
            bins(box.view(n, 4, 4, -1).transpose(2, 1).softmax(1)).view(n, 4, -1).chunk(2, 1)
        )
        grid = torch.meshgrid(torch.arange(h) + 0.5, torch.arange(w) + 0.5, indexing="ij")
        centres = torch.stack(grid[::-1], -1).view(-1, 2).T
        return torch.cat([centres - near, centres + far, classes.sigmoid()], 1)

    return Lambda(detect, nn.Conv2d(12, 16, 3, 2, 1), nn.Conv2d(24, 19, 1), nn.Conv2d(4, 1, 1))


@torch_model(OPEN_IMAGE, script=11, dynamo=18, **OPEN)
def style_transfer():
    down = [nn.ReflectionPad2d(2), nn.Conv2d(3, 8, 5, 2), nn.InstanceNorm2d(8, affine=True)]
    up = [nn.Upsample(scale_factor=2), nn.ReplicationPad2d(1), nn.Conv2d(8, 12, 3), nn.PReLU(12)]
    return nn.Sequential(*down, nn.ReLU(), *up, nn.PixelShuffle(2), nn.Tanh())


@torch_model(floats(2, 8, 1, 1), script=9, dynamo=18)
def dcgan():
    first = [nn.ConvTranspose2d(8, 16, 4), nn.BatchNorm2d(16), nn.LeakyReLU(0.2)]
    second = [nn.ConvTranspose2d(16, 8, 3, 2, 1, 1, groups=2), nn.GroupNorm(2, 8), nn.Mish()]
    return nn.Sequential(*first, *second, nn.ConvTranspose2d(8, 3, 4, 2, 1), nn.Sigmoid())


@torch_model(floats(2, 3, 12, 12), script=20, dynamo=20)
def spatial_transformer():
    def warp(locate, x):
        grid = F.affine_grid(locate(x.flatten(1)).view(-1, 2, 3), x.shape, align_corners=False)
        return F.grid_sample(x, grid, padding_mode="border", align_corners=False)

    return Lambda(warp, nn.Linear(3 * 144, 6))
