//! Tokens, and what each allows.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;

use crate::problem::{Code, Problem};
use crate::service::Service;
use crate::{Error, Result};

/// The length below which a token could be guessed over a network.
const LEAST_PUBLIC_LENGTH: usize = 16;

/// What a caller may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Identify, compare and embed.
    Ask,
    /// Also list, enrol, rename and erase.
    Manage,
}

pub(crate) struct Tokens {
    manage: String,
    ask: Option<String>,
}

impl Tokens {
    /// Checks the tokens of a server. One that `is_public` can be reached from other machines.
    pub fn new(manage: &str, ask: Option<&str>, is_public: bool) -> Result<Self> {
        let manage = checked(manage, is_public)?;
        let ask = ask.map(|token| checked(token, is_public)).transpose()?;
        if ask.as_ref() == Some(&manage) {
            return Err(Error::Token("that may only ask must differ from the one that allows everything"));
        }
        Ok(Self { manage, ask })
    }

    /// A token of 192 random bits.
    pub fn random() -> String {
        hex::encode(rand::random::<[u8; 24]>())
    }

    fn role_of(&self, headers: &HeaderMap) -> Option<Role> {
        let (scheme, given) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        if !scheme.eq_ignore_ascii_case("bearer") {
            return None;
        }
        let matches = |token: &String| bool::from(token.as_bytes().ct_eq(given.trim().as_bytes()));
        if matches(&self.manage) {
            return Some(Role::Manage);
        }
        self.ask.as_ref().is_some_and(matches).then_some(Role::Ask)
    }
}

/// The token without the line end that it may have brought from a file.
fn checked(token: &str, is_public: bool) -> Result<String> {
    let token = token.trim();
    if token.is_empty() {
        return Err(Error::Token("is set but empty; give it a value, or unset it"));
    }
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::Token("may only have ASCII letters, digits and punctuation, as it travels in a header"));
    }
    if is_public && token.len() < LEAST_PUBLIC_LENGTH {
        return Err(Error::Token("needs 16 characters or more where other machines can reach the server"));
    }
    Ok(token.into())
}

/// Lets a request with either token through, and notes its [`Role`].
pub(crate) async fn require_token(
    State(service): State<Arc<Service>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let Some(role) = service.tokens.role_of(request.headers()) else {
        return Err(Code::Unauthorized.saying("give the server's token in the header `Authorization: Bearer TOKEN`"));
    };
    request.extensions_mut().insert(role);
    Ok(next.run(request).await)
}

/// Lets a request through if [`require_token`] has found that it may manage the gallery.
pub(crate) async fn require_manager(request: Request, next: Next) -> Result<Response, Problem> {
    if request.extensions().get() != Some(&Role::Manage) {
        return Err(Code::Forbidden.saying("this token may only ask; it cannot list or change what is enrolled"));
    }
    Ok(next.run(request).await)
}
