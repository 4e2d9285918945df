//! The multiverse loss: several orthogonal softmax heads for any candle model.
