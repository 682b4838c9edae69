use query_audit_shared::engine::Engine;

use super::*;
use crate::advise::testing::syntax;

fn read(bytes: &[u8]) -> Result<Vec<Wanted>> {
    let (file, mut workload) = (tempfile::NamedTempFile::new()?, Workload::new(syntax(Engine::Postgres)));
    fs::write(&file, bytes)?;
    workload.add_file(file.path()).map(|()| workload.shapes)
}

#[test]
fn statements_with_one_fingerprint_are_one_shape_with_five_values_at_most() {
    let lookups: String =
        (1..=7).map(|id| format!("-- name: by id {id}\nSELECT a FROM t WHERE id = {};\n", id / 2 * 2)).collect();
    let shapes = read(format!("{lookups}SELECT ';' -- name: not its own\n").as_bytes()).unwrap();
    assert_eq!(
        shapes.iter().map(|shape| (shape.names.len(), shape.values.len())).collect::<Vec<_>>(),
        [(7, 4), (0, 1)]
    );
    let many: String = (1..=7).map(|id| format!("SELECT {id};")).collect();
    assert_eq!(read(many.as_bytes()).unwrap()[0].values.len(), MOST_VALUES);
}

#[test]
fn a_file_as_windows_saves_it_reads_the_same() {
    let [shape] = &read(b"\xef\xbb\xbf--Name:  feed \r\n\r\n-- a remark\r\nSELECT 1;\r\n\r\n").unwrap()[..] else {
        panic!()
    };
    assert_eq!((&shape.names[0][..], &shape.values[0].text[..]), ("feed", "SELECT 1"));
}

#[test]
fn a_file_with_no_sql_is_refused() {
    for (bytes, cause) in
        [(&b"-- later"[..], "no statement"), (b"S\0E\0", "UTF-8"), (b"\xff\xfe", "UTF-8"), (b"{}", ".json")]
    {
        assert!(format!("{:#}", read(bytes).err().unwrap()).contains(cause), "{cause}");
    }
}

#[test]
fn a_parameter_stays_a_value() {
    let parameters = [Some(r"a'; DROP TABLE t; -- \".into()), None];
    let bound = |engine, text| placeholders::bound(text, &parameters, &syntax(engine));
    assert_eq!(bound(Engine::Postgres, "SELECT $2, '$1', $1, $3"), r"SELECT NULL, '$1', 'a''; DROP TABLE t; -- \', $3");
    assert_eq!(bound(Engine::MySql, "SELECT ?"), r"SELECT 'a''; DROP TABLE t; -- \\'");
}

#[test]
fn a_normalised_statement_gets_numbered_placeholders() {
    let numbered = placeholders::numbered("SELECT ?::text FROM t WHERE tags ? ? LIMIT ?", &syntax(Engine::Postgres));
    assert_eq!(numbered, "SELECT $1::text FROM t WHERE tags ? $2 LIMIT $3");
}
