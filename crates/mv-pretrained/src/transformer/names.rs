//! What a transformer's tensors are called.

use crate::weights::Weights;

pub(crate) struct Names {
    /// Before all names, in a model that was saved with a classifier.
    root: &'static str,
    pub layout: Layout,
}

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub patches: &'static str,
    pub positions: &'static str,
    pub class_token: &'static str,
    layers: &'static str,
    /// Of the queries, the keys and the values, or of all three.
    pub projections: &'static [&'static str],
    pub mix: &'static str,
    /// After the attention and after the dense layers.
    pub scales: Option<[&'static str; 2]>,
    pub last_norm: &'static str,
}

/// DINOv2 as on the hub.
const PUBLISHED: Layout = Layout {
    patches: "embeddings.patch_embeddings.projection",
    positions: "embeddings.position_embeddings",
    class_token: "embeddings.cls_token",
    layers: "encoder.layer",
    projections: &["attention.attention.query", "attention.attention.key", "attention.attention.value"],
    mix: "attention.output.dense",
    scales: Some(["layer_scale1.lambda1", "layer_scale2.lambda1"]),
    last_norm: "layernorm",
};
/// DINOv2 as in the `state_dict` of transformers.
const IN_MEMORY: Layout = Layout {
    projections: &["attention.q_proj", "attention.k_proj", "attention.v_proj"],
    mix: "attention.o_proj",
    ..PUBLISHED
};
const TIMM: Layout = Layout {
    patches: "patch_embed.proj",
    positions: "pos_embed",
    class_token: "cls_token",
    layers: "blocks",
    projections: &["attn.qkv"],
    mix: "attn.proj",
    scales: None,
    last_norm: "norm",
};

impl Names {
    pub fn of(weights: &Weights, is_timm: bool) -> Self {
        let root = if weights.has("dinov2.embeddings.cls_token") { "dinov2." } else { "" };
        let layout = match is_timm {
            true => Layout { scales: weights.has("blocks.0.ls1.gamma").then_some(["ls1.gamma", "ls2.gamma"]), ..TIMM },
            false if weights.has(&format!("{root}encoder.layer.0.{}.weight", IN_MEMORY.mix)) => IN_MEMORY,
            false => PUBLISHED,
        };
        Self { root, layout }
    }

    pub fn whole(&self, name: &str) -> String {
        format!("{}{name}", self.root)
    }

    pub fn in_layer(&self, layer: usize, name: &str) -> String {
        format!("{}{}.{layer}.{name}", self.root, self.layout.layers)
    }
}
