use crate::testing::{brief, check};

fn finds(path: &str, text: &str) -> Vec<String> {
    brief("css_lint", path, text)
}

#[test]
fn declarations_are_found_in_every_syntax() {
    for (path, text, line) in [
        ("a.css", "p{color:red;text-align:justify}", 1),
        ("a.css", "@media screen {\r\n P { TEXT-ALIGN : /* é */ Justify !important; }\r\n}", 2),
        ("a.css", "a{background:url(//x/y;z)}\np{text-align:justify}", 2),
        ("a.scss", "// it's {\n.a-#{$b} { c: d }\narticle {\n  p { text-align: justify; }\n}", 4),
        ("a.less", "body { .mixin();\n &.wide { text-align: justify } }", 2),
        ("a.sass", "h1\n  color: red\np\n  color: red\n  text-align: justify\n", 5),
        ("a.styl", "p\n  text-align justify\n", 2),
    ] {
        assert_eq!(finds(path, text), [format!("{line} warning justified_text")], "{text}");
    }
}

#[test]
fn justification_that_is_meant_or_is_not_there() {
    for text in [
        "/* p { text-align: justify } */",
        "// p { text-align: justify }",
        "p::after { content: \"; text-align: justify\" }",
        "p { text-align-last: justify; justify-content: center }",
        "@media print { p { text-align: justify } }",
        "@mixin prose { text-align: justify }",
        ".text-justify { text-align: justify }",
        "/*! A library v1 */ p { text-align: justify }",
    ] {
        assert_eq!(finds("a.scss", text), [""; 0], "{text}");
    }
    assert_eq!(finds("a.css", "p { text-align: justify; hyphens: auto }"), ["1 info justified_text"]);
    assert_eq!(finds("a.css", ".card { text-align: justify }"), ["1 info justified_text"]);
}

#[test]
fn thin_weights_matter_in_body_text() {
    for text in ["h1, body.dark { font-weight: 200 }", "main > p { font: italic 100 1rem/1.4 serif }"] {
        assert_eq!(finds("a.css", text), ["1 warning thin_font_weight"], "{text}");
    }
    assert_eq!(finds("a.scss", ".hero { p { font-weight: 100 } }"), ["1 info thin_font_weight"]);
    for text in [
        "body { h1 { font-weight: 100 } }",
        "body h1, pre, p::before { font-weight: 100 }",
        "body { font-weight: 1000; font: 100% serif }",
        "@font-face { font-weight: 100 900 }",
    ] {
        assert_eq!(finds("a.scss", text), [""; 0], "{text}");
    }
}

#[test]
fn hidden_scrollbars() {
    for text in [
        ".a::-webkit-scrollbar{display:none}",
        ".a { &::-webkit-scrollbar { width: 0px } }",
        "a{scrollbar-width:none}",
    ] {
        assert_eq!(finds("a.scss", text), ["1 info hidden_scrollbar"], "{text}");
    }
    assert_eq!(
        finds("a.css", "::-webkit-scrollbar{width:0.5em} ::-webkit-scrollbar-button{display:none}"),
        [""; 0]
    );
}

#[test]
fn a_directive_covers_one_rule() {
    let text = "/* l0git: ignore justified_text reason: a book */\np {\n  text-align: justify;\n}\nmain { text-align: justify }";
    assert_eq!(finds("a.css", text), ["5 warning justified_text"]);
}

#[test]
fn deep_nesting_is_skipped() {
    assert_eq!(
        check("css_lint", &[("a.css", &"a{\n".repeat(50_000))]),
        "a.css: skipped: nested too deeply\n"
    );
}
