//! Named variables in a model file.

use candle_core::{Tensor, Var};
use mv_core::ModelFile;

use crate::Result;

pub(crate) fn write(file: &mut ModelFile, variables: &[(String, Var)]) -> Result<()> {
    for (name, variable) in variables {
        file.insert_f32(name, variable.dims(), &variable.flatten_all()?.to_vec1()?)?;
    }
    Ok(())
}

pub(crate) fn read(file: &ModelFile, variables: &[(String, Var)]) -> Result<()> {
    for (name, variable) in variables {
        variable.set(&Tensor::from_vec(file.f32(name, variable.dims())?, variable.shape(), variable.device())?)?;
    }
    Ok(())
}

pub(crate) fn are_finite(variables: &[(String, Var)]) -> Result<bool> {
    for (_, variable) in variables {
        if !variable.flatten_all()?.to_vec1::<f32>()?.iter().all(|value| value.is_finite()) {
            return Ok(false);
        }
    }
    Ok(true)
}
