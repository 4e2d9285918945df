//! Embedding networks on candle, with tuned CPU layers.
