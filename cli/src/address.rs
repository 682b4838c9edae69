//! Where a server is: its URL, taken apart. No message from here holds the password.

use std::net::IpAddr;
use std::path::PathBuf;
use std::{env, fmt};

use anyhow::{Result, anyhow, bail};
use percent_encoding::percent_decode_str;
use url::{ParseError, Url};

use crate::tls::{Mode, Tls};

const ENCODING_HINT: &str = "characters such as / ? # and @ in a password must be percent-encoded";

#[derive(Clone)]
pub struct Address {
    pub is_postgres: bool,
    /// A name or an IP address or, with a leading slash, a Unix socket (for PostgreSQL, its folder).
    pub host: String,
    pub port: u16,
    pub user: Option<String>,
    pub password: Option<String>,
    pub database: Option<String>,
    tls_mode: Option<Mode>,
    authorities: Option<PathBuf>,
    url: String,
}

impl Address {
    pub fn parse(text: &str) -> Result<Address> {
        // libpq takes a user with no host, as in postgres://me@/app?host=/tmp.
        let url = match Url::parse(text) {
            Err(ParseError::EmptyHost) => Url::parse(&text.replacen("@/", "@localhost/", 1)),
            parsed => parsed,
        };
        let url = url.map_err(|error| anyhow!("the URL is not valid ({error}); {ENCODING_HINT}"))?;
        let is_postgres = match url.scheme() {
            "postgres" | "postgresql" if url.has_authority() => true,
            "mysql" | "mariadb" if url.has_authority() => false,
            _ => bail!("the URL must start with postgresql:// or mysql://"),
        };
        // Then what looks like the host and port is the user and a part of the password.
        if url.fragment().is_some() || url[url::Position::BeforePath..].contains('@') {
            bail!("the URL is not valid; {ENCODING_HINT}");
        }
        let part = |text: &str| (!text.is_empty()).then(|| percent_decode_str(text).decode_utf8_lossy().into_owned());
        let mut address = Address {
            is_postgres,
            host: url.host_str().and_then(|host| part(host.trim_matches(['[', ']']))).unwrap_or("localhost".into()),
            port: url.port().unwrap_or(if is_postgres { 5432 } else { 3306 }),
            user: part(url.username()),
            password: url.password().and_then(part),
            database: part(url.path().trim_start_matches('/')),
            tls_mode: None,
            authorities: None,
            url: text.to_owned(),
        };
        for (name, value) in url.query_pairs() {
            match &*name {
                "host" | "socket" | "unix_socket" => address.host = value.into_owned(),
                "port" => address.port = value.parse().map_err(|_| anyhow!("the URL's port is not a number"))?,
                "user" => address.user = Some(value.into_owned()),
                "password" => address.password = Some(value.into_owned()),
                "sslmode" | "ssl-mode" | "ssl_mode" => address.tls_mode = Some(Mode::parse(&value)?),
                "sslrootcert" | "ssl-ca" | "ssl_ca" => address.authorities = Some(value.into_owned().into()),
                // The others are for the application's driver.
                _ => {}
            }
        }
        Ok(address)
    }

    /// The same server and account, with another database, whose name needs no escaping.
    pub fn with_database(&self, name: &str) -> Address {
        let (location, query) = self.url.split_at(self.url.find('?').unwrap_or(self.url.len()));
        let server = location.match_indices('/').nth(2).map_or(location, |(path, _)| &location[..path]);
        Address { database: Some(name.to_owned()), url: format!("{server}/{name}{query}"), ..self.clone() }
    }

    /// With the password.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn is_socket(&self) -> bool {
        self.host.starts_with('/')
    }

    /// What the URL asks for, or else libpq's variables. By default, TLS is tried beyond this machine.
    pub fn tls(&self) -> Result<Tls> {
        let variable = |name| env::var(name).ok().filter(|value| self.is_postgres && !value.is_empty());
        let asked = self.tls_mode.map(Ok).or_else(|| Some(Mode::parse(&variable("PGSSLMODE")?))).transpose()?;
        let authorities = self.authorities.clone().or_else(|| variable("PGSSLROOTCERT").map(PathBuf::from));
        let is_system = authorities.as_ref().is_some_and(|path| path.as_os_str() == "system");
        let is_local = self.host == "localhost" || self.host.parse().is_ok_and(|host: IpAddr| host.is_loopback());
        let mode = match asked {
            _ if self.is_socket() => Mode::Disable,
            Some(mode) => mode,
            None if is_system => Mode::VerifyFull,
            None if self.authorities.is_some() => Mode::VerifyCa,
            None if is_local => Mode::Disable,
            None => Mode::Prefer,
        };
        Ok(Tls { mode, authorities: authorities.filter(|_| !is_system) })
    }

    /// The variables that the engine's clients and official images read.
    pub fn client_variables(&self) -> Vec<(&'static str, String)> {
        let names: [&[&str]; 5] = if self.is_postgres {
            [&["PGHOST"], &["PGPORT"], &["PGUSER"], &["PGPASSWORD"], &["PGDATABASE"]]
        } else {
            [
                if self.is_socket() { &["MYSQL_UNIX_PORT"] } else { &["MYSQL_HOST"] },
                &["MYSQL_TCP_PORT", "MYSQL_PORT"],
                &["MYSQL_USER"],
                &["MYSQL_PWD", "MYSQL_PASSWORD"],
                &["MYSQL_DATABASE"],
            ]
        };
        let port = self.port.to_string();
        let values =
            [Some(&self.host), Some(&port), self.user.as_ref(), self.password.as_ref(), self.database.as_ref()];
        let known = names.into_iter().zip(values).filter_map(|(names, value)| Some((names, value?)));
        known.flat_map(|(names, value)| names.iter().map(|name| (*name, value.clone()))).collect()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_socket() { f.write_str(&self.host) } else { write!(f, "{}:{}", self.host, self.port) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_decoded() {
        let address = Address::parse("postgresql://me:p%40ss%2F@[::1]:6000/my%20app?application_name=x").unwrap();
        let expected = [
            ("PGHOST", "::1"),
            ("PGPORT", "6000"),
            ("PGUSER", "me"),
            ("PGPASSWORD", "p@ss/"),
            ("PGDATABASE", "my app"),
        ];
        assert_eq!(address.client_variables(), expected.map(|(name, value)| (name, value.to_owned())));
    }

    #[test]
    fn a_socket_can_be_written_in_each_usual_way() {
        for url in ["postgres://me@/app?host=/run/db", "postgres://%2Frun%2Fdb/app", "mysql://me@x/app?socket=/run/db"]
        {
            assert_eq!(Address::parse(url).unwrap().to_string(), "/run/db", "{url}");
        }
    }

    #[test]
    fn tls_is_what_the_url_asks_for_and_is_tried_beyond_this_machine() {
        for (url, mode) in [
            ("mysql://127.0.0.1/app", Mode::Disable),
            ("mysql://staging/app", Mode::Prefer),
            ("mysql://staging/app?ssl-mode=DISABLED", Mode::Disable),
            ("mysql://staging/app?ssl-ca=ca.pem", Mode::VerifyCa),
            ("mysql://localhost/app?ssl-mode=VERIFY_IDENTITY", Mode::VerifyFull),
            ("postgres://staging/app?sslmode=require", Mode::Require),
            ("postgres://me@/app?host=/run/db&sslmode=require", Mode::Disable),
        ] {
            assert_eq!(Address::parse(url).unwrap().tls().unwrap().mode, mode, "{url}");
        }
    }

    #[test]
    fn changing_the_database_keeps_the_rest() {
        for (url, expected) in [
            ("mysql://me:pw@db", "mysql://me:pw@db/other"),
            ("mysql://me:pw@db/app?charset=utf8mb4", "mysql://me:pw@db/other?charset=utf8mb4"),
            ("postgres://me@/app?host=/run/db", "postgres://me@/other?host=/run/db"),
            ("postgres://db?host=/run/db", "postgres://db/other?host=/run/db"),
        ] {
            assert_eq!(Address::parse(url).unwrap().with_database("other").url(), expected);
        }
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in [
            "postgres://me:secret@db:port/app",
            "postgres://me:1234/secret@db/app",
            "postgres://me:1234?secret@db/app",
            "postgres://me:1234#secret@db/app",
            "postgres://me:secret@db/app?sslmode=secret",
            "me:secret@db/app",
            "oracle://me:secret@db/app",
        ] {
            let message = Address::parse(url).err().expect(url).to_string();
            assert!(!message.contains("secret") && !message.contains("1234"), "{message}");
        }
    }
}
