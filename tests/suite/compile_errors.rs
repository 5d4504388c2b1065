//! Each mistake underlines the user's own token, and says how to mend it.

#[test]
fn each_mistake_has_its_message() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}
