//! The proxy for a URL. Left to itself, ureq prefers `ALL_PROXY`, and goes round a SOCKS proxy without a word.

use ureq::{Proxy, ProxyProtocol};

use crate::{Error, Result};

/// As in curl: the scheme's own variable, else `ALL_PROXY`, except for the domains of `NO_PROXY`.
pub(crate) fn for_url(url: &str, variable: &dyn Fn(&str) -> Option<String>) -> Result<Option<Proxy>> {
    let either_case = |name: &str| variable(&name.to_lowercase()).or_else(|| variable(name));
    let host =
        url.parse::<ureq::http::Uri>().ok().and_then(|url| url.host().map(str::to_lowercase)).unwrap_or_default();
    let covers = |domain: &str| {
        let name = domain.trim().trim_start_matches(['*', '.']);
        domain.trim() == "*" || (!name.is_empty() && format!(".{host}").ends_with(&format!(".{name}")))
    };
    if either_case("NO_PROXY").is_some_and(|list| list.to_lowercase().split(',').any(covers)) {
        return Ok(None);
    }
    let names = [if url.starts_with("https:") { "HTTPS_PROXY" } else { "HTTP_PROXY" }, "ALL_PROXY"];
    let Some((variable, address)) = names.into_iter().find_map(|name| Some((name, either_case(name)?))) else {
        return Ok(None);
    };
    let proxy =
        Proxy::new(&address).ok().filter(|it| matches!(it.protocol(), ProxyProtocol::Http | ProxyProtocol::Https));
    proxy.map(Some).ok_or(Error::Proxy { variable })
}

/// A variable that is set to something.
pub(crate) fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schemes_own_proxy_wins_and_socks_is_refused() {
        let variables =
            [("https_proxy", "http://web:1"), ("ALL_PROXY", "socks5://socks:2"), ("NO_PROXY", "a.test, .b.test")];
        let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        let host = |url| for_url(url, &variable).unwrap().map(|proxy| proxy.host().to_owned());
        assert_eq!(host("https://aa.test/file").as_deref(), Some("web"));
        assert_eq!(["https://a.test:8/", "https://cdn.a.test/", "http://b.test/"].map(host), [None, None, None]);
        assert!(matches!(for_url("http://c.test/", &variable), Err(Error::Proxy { variable: "ALL_PROXY" })));
    }
}
