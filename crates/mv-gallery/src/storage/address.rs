//! Taking a `postgres://` address apart, so that its password stays out of every message.

const FORM: &str = "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE";
const ESCAPES: &str = "write any / or ? in its password as %2F or %3F, and any @ after its host as %40";
const GALLERY_NAMES: &str = "its gallery needs a name of 1 to 48 lower-case letters, digits and underscores";
const SCHEMA: &str = "multiverse";

/// The address of a gallery in PostgreSQL. It holds a password, and so has no `Debug`.
#[derive(Clone)]
#[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "only the name is needed to refuse it"))]
pub(super) struct Address {
    /// What messages call it.
    pub name: String,
    /// The address as the driver takes it.
    pub url: String,
    /// The schema that has the gallery's tables. It needs no quoting.
    pub schema: String,
}

impl Address {
    /// Whether `text` is a database's address, even a mangled one or that of another kind of database. It must then
    /// neither be shown nor become the name of a file.
    pub fn is_meant_by(text: &str) -> bool {
        let has_password_keyword =
            text.split([' ', ';', '?', '&']).any(|word| word.to_lowercase().starts_with("password="));
        let has_credentials = text
            .split_once("://")
            .is_some_and(|(_, rest)| rest.split_once('@').is_some_and(|(credentials, _)| credentials.contains(':')));
        has_password_keyword || has_credentials || text.split_once(":/").is_some_and(|(scheme, _)| is_postgres(scheme))
    }

    /// Reads an address. The error says what is wrong, and quotes none of it.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (_, rest) = text.trim().split_once("://").filter(|(scheme, _)| is_postgres(scheme)).ok_or(FORM)?;
        let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if rest.contains('@') {
            return Err(ESCAPES);
        }
        let (credentials, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        // Where the host was left out, the password would pass for a port.
        if !hosts.split(',').all(has_numeric_port) {
            return Err(FORM);
        }
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let Options { gallery, for_driver } = Options::parse(query)?;

        let user = credentials.split_once(':').map_or(credentials, |(user, _)| user);
        let database = path.trim_start_matches('/');
        let shown_database = if database.is_empty() { user } else { database };
        let mut name = format!("postgres://{}{hosts}/{shown_database}", before_host(user));
        let mut schema = SCHEMA.to_owned();
        if let Some(gallery) = gallery {
            name += &format!("?gallery={gallery}");
            schema += &format!("_{gallery}");
        }
        let credentials = before_host(&credentials.replace('@', "%40"));
        let url = format!("postgres://{credentials}{hosts}/{database}?{}", for_driver.join("&"));
        Ok(Self { name, url, schema })
    }
}

/// What follows the `?` of an address.
struct Options<'a> {
    gallery: Option<&'a str>,
    for_driver: Vec<&'a str>,
}

impl<'a> Options<'a> {
    fn parse(query: &'a str) -> Result<Self, &'static str> {
        let mut options = Self { gallery: None, for_driver: Vec::new() };
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("gallery", name)) if is_gallery_name(name) => options.gallery = Some(name),
                Some(("gallery", _)) => return Err(GALLERY_NAMES),
                // The driver has no words for these, and every certificate is checked in full anyway.
                Some(("sslmode", "verify-ca" | "verify-full")) => options.for_driver.push("sslmode=require"),
                _ => options.for_driver.push(option),
            }
        }
        Ok(options)
    }
}

/// Whether a scheme names PostgreSQL, as `postgres`, JDBC's `jdbc:postgresql` and SQLAlchemy's `postgresql+DRIVER` do.
fn is_postgres(scheme: &str) -> bool {
    let scheme = scheme.trim_start().to_lowercase();
    let without_driver = scheme.split_once('+').map_or(&*scheme, |(database, _)| database);
    matches!(without_driver.trim_start_matches("jdbc:"), "postgres" | "postgresql")
}

fn is_gallery_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '_';
    (1..=48).contains(&name.len()) && name.chars().all(is_allowed)
}

/// Whether a host has a number for its port, or none. The colons within an IPv6 address do not count.
fn has_numeric_port(host: &str) -> bool {
    let end = if host.starts_with('[') { host.split_once(']').map_or(host, |(_, end)| end) } else { host };
    end.split_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok())
}

fn before_host(credentials: &str) -> String {
    if credentials.is_empty() { String::new() } else { format!("{credentials}@") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_no_password_wherever_that_is_written() {
        for (text, name, url) in [
            ("postgres://ann:s3@db/shop", "postgres://ann@db/shop", "postgres://ann:s3@db/shop?"),
            ("postgres://ann:s@3:#@db:1", "postgres://ann@db:1/ann", "postgres://ann:s%403:#@db:1/?"),
            ("jdbc:postgresql://db/a?password=s3", "postgres://db/a", "postgres://db/a?password=s3"),
            (" PostgreSQL+psycopg://[::1]:2/a\n", "postgres://[::1]:2/a", "postgres://[::1]:2/a?"),
            (
                "postgresql://db/shop?password=s3&gallery=a_1&sslmode=verify-full",
                "postgres://db/shop?gallery=a_1",
                "postgres://db/shop?password=s3&sslmode=require",
            ),
        ] {
            assert!(Address::is_meant_by(text));
            let address = Address::parse(text).unwrap();
            assert_eq!([address.name, address.url], [name, url]);
        }
    }

    #[test]
    fn an_address_whose_password_cannot_be_found_is_refused() {
        for (text, problem) in [
            ("postgres://ann:s/3@db/shop", ESCAPES),
            ("postgres://ann:12?3@db/shop", ESCAPES),
            ("postgres://db/shop?password=s@3", ESCAPES),
            ("postgres://ann:s3/shop", FORM),
            ("mysql://ann:s3@db/shop", FORM),
            ("host=db password=s3", FORM),
            ("postgres:/ann:s3@db/shop", FORM),
            ("postgres://db/shop?gallery=a;b", GALLERY_NAMES),
        ] {
            assert!(Address::is_meant_by(text));
            assert_eq!(Address::parse(text).err(), Some(problem), "{text}");
        }
        assert!(!Address::is_meant_by("postgres.gallery") && !Address::is_meant_by("postgres/people.gallery"));
    }
}
