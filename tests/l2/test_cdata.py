from swim.domains.l2.efcamdat import read_xml

WRITING = """<writing id="1" level="4"><learner id="7"/><topic id="2">{}</topic><date>{}</date><grade>{}</grade>
<text>{}</text></writing>"""
CHANGE = "<change><selection>has</selection><tag><symbol>AG</symbol><correct>have</correct></tag></change>"
PARTS = ["My pets", "2012-03-01 10:00:00", "90", f"I {CHANGE} a cat."]


def test_cdata_sections_give_the_plain_files_writing(tmp_path):
    found = []
    for wrapping in ("{}", "<![CDATA[{}]]>"):
        (tmp_path / "a.xml").write_text(WRITING.format(*map(wrapping.format, PARTS)))
        (writing,) = read_xml(tmp_path / "a.xml")
        found.append({name: value() if callable(value) else value for name, value in vars(writing).items()})
    assert found[0] == found[1]
    assert (found[1]["topic"], found[1]["grade"]) == ("My pets", 90)
