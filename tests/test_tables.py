"""Corpus files and pair files, as people save them."""

import bz2
import gzip
import json
import lzma
import re
from pathlib import Path

import pytest
from conftest import corpus_of, documents_of, write

from wordvec.errors import InputError
from wordvec.files.pairs import read_pairs

A, B, C = "Good tea, and a fair price", 'He said "never again', 'A 6" café, nan, really'
WORDS = [
    ["good", "tea", "and", "a", "fair", "price"],
    ["he", "said", "never", "again"],
    ["a", "6", "café", "nan", "really"],
]
QA, QB, QC = ('"' + text.replace('"', '""') + '"' for text in (A, B, C))
CORPORA = {
    "plain.txt": f"{A}\n\n\n{B}\n{C}",
    "indented.txt": f"\t{A}\n\t{B}\n\t{C}\n",
    "assignment.tsv": f'1\t"{A}\n2\t{B}\n3\t{C}"\n',
    "closing-quote-later.tsv": f'1\t"{A}\n2\tHe said never again"\n3\t{C}\n',
    "no-first-id.tsv": f"\t{A}\n2\t{B}\n3\t{C}\n",
    "users.csv": f"user,text\njo12,{QA}\namy9,{QB}\nJohn Q Public,{QC}\nAnn,\n",
    "header.tsv": f"Score\tTEXT\n5\t{A}\n1\t{B}\n4\t{C}\n",
    "from-pandas.tsv": f'\ttext\n0\t"Good tea,\nand a fair price"\n1\t{QB}\n2\t{QC}\n',
    "spreadsheet.txt": f"id\treview\n1\t{A}\n2\t{B}\n3\t{C}\n",
    "no-header.csv": f"{QA},pos\n{QB},neg\n{QC},pos\n",
    "own-names.csv": f"nr,opinion\n1,{QA}\n2,{QB}\n3,{QC}\n",
    "semicolons.csv": f"Reviews, spring export;\n;\nID;Text\n1;{A}\n2;{QB}\n;\n3;{QC}\n",
    "sep.csv": f"sep=;\nid;text\n1;{A}\n2;{QB}\n3;{QC}\n",
    "title.csv": f"Reviews\nid,text\n1,{QA}\n2,{QB}\n3,{QC}\n",
    "typed.csv": f"id, text\n1, {A}\n2, {B}\n3, {C}\n",
    "one-column.csv": f"sentence\n{A}\n{B}\n{C}\n",
    "one-odd-column.csv": f"opinions\n{A}\n{B}\n{C}\n",
    "bare.csv": f"{A}\n{B}\n{C}\n",
    "Reviews.csv": (
        "Id,ProductId,UserId,ProfileName,HelpfulnessNumerator,Score,Time,Summary,Text\n"
        '1,B01,A3,"Smith, ""J""",1,5,13038624,"Nice, very nice tea","Good tea,\nand a fair price"\n'
        f"2,B02,A4,NA,0,1,1346976000,Not as it was sold,{QB}\n3,B03,A5,null,0,4,1219017600,,{QC}\n"
    ),
    "lines.jsonl": "\n".join(
        json.dumps({"id": i, "Text": text}) for i, text in enumerate((A, B, C))
    ),
}


@pytest.mark.parametrize("name", CORPORA)
@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_corpus_layouts(name, start, end):
    assert documents_of(corpus_of(write(name, start + CORPORA[name].replace("\n", end)))) == WORDS


@pytest.mark.parametrize(
    ("name", "lines", "cut"),
    [
        ("c.csv", ["text", "I love this tea", "Great product, content, fast", "Stale, sadly"], 1),
        ("c.csv", ["text", "Well,the tea was good", "Sadly,the pie was stale", "Yes,I would"], 1),
        (
            "c.tsv",
            ["r1\tI love this tea", "r2\tthe pie was stale", "r3\tReview", "r4\tso good it is"],
            0,
        ),
        ("c.csv", ["id,text", '1,"Best tea ever', "2,the pie was stale", '3,the pan is 12"'], 1),
    ],
)
def test_no_row_is_taken_for_a_header_or_swallowed(name, lines, cut):
    expected = [re.findall(r"\w+", re.sub(r"^r?\d\W", "", line).lower()) for line in lines[cut:]]
    assert documents_of(corpus_of(write(name, "\n".join(lines)))) == expected


def test_a_mistyped_path_in_a_list_is_no_document():
    write("a.txt", A)
    with pytest.raises(InputError, match="b.tx does not exist"):
        corpus_of(["a.txt", "b.tx"])


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_corpora(suffix, module):
    data = module.compress(CORPORA["Reviews.csv"].encode())
    assert documents_of(corpus_of(write("r.csv" + suffix, data))) == WORDS
    for broken in (data[:-12], b"plain text"):
        with pytest.raises(InputError, match="r.csv.* is cut short, or is not"):
            corpus_of(write("r.csv" + suffix, broken))


def test_several_paths_and_a_folder():
    paths = [write("texts/a.txt", A), write("texts/b/c.csv", f"text\n{QB}\n{QC}")]
    write("texts/.DS_Store", b"\xff\x00")
    for source in (paths, [*map(str, paths)], "texts"):
        assert documents_of(corpus_of(source)) == WORDS


def test_cells_that_look_like_missing_values_are_words():
    path = write("c.csv", "id,text\n1,null\n2,NA\n3,nan\n4,\n")
    assert documents_of(corpus_of(path)) == [["null"], ["na"], ["nan"]]


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 4), ("utf-16", 1), ("utf-16-le", 1)])
def test_another_encoding_is_named_or_refused_with_the_line(encoding, line):
    path = write("c.tsv", CORPORA["header.tsv"], encoding)
    assert documents_of(corpus_of(path, encoding=encoding)) == WORDS
    with pytest.raises(InputError, match=f"c.tsv, line {line}: .*--encoding"):
        corpus_of(path)


def test_an_unclear_text_column_lists_the_columns(cli):
    write("qa.csv", "id,question,answer\n" + "1,what is this thing,it is a cat\n" * 3)
    assert '"question"' in (err := cli("--train --corpus qa.csv", 1).err) and '"answer"' in err
    for name in ("ANSWER", "3"):
        out = cli(
            f"--train --corpus qa.csv --text-column {name} --min-count 1 --stopwords none"
        ).out
        assert out.startswith('Corpus: qa.csv, column "answer"\nRead 12 words')
    assert "no one column 'body'" in cli("--train --corpus qa.csv --text-column body", 1).err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.csv", "text,label\na b c,1\nd, e f,0\n", "line 3: .* has 3"),
        ("c.tsv", "id\ttext\n1\ta b c\nand so on\n", "line 3: .* has 1"),
        ("c.jsonl", '{"text": "a b"}\n{"text": "c', "line 2: not JSON"),
        ("c.json", '[{"text": "a b"}]', "one object on each line"),
        ("c.csv", "id,text,label\n1,a b c,1\n2,stale, dry and sweet,\n", "line 3: .* has 4"),
        ("c.csv", "id,text\n1,a b c\n2,d e f\nand far too dry, sadly\n", "line 4: .* starts with"),
        ("c.csv", "product,review\nOrganic Green Tea,Loved it\n", "which column"),
        ("c.jsonl", '{"text": "a b"}\n' * 250 + '{"body": "c d"}', "line 251: this row has 'body'"),
        ("c.jsonl", '{"title": "a b c", "data": {"text": "d e f"}}', '"data.text"'),
        ("c.xlsx", "PK", "Save it as CSV"),
    ],
)
def test_a_broken_table_names_the_line(name, text, message):
    with pytest.raises(InputError, match=message):
        corpus_of(write(name, text))


PAIRS = {
    "Id,word1,word2\n007,cat,nan\n8,null,Dog\n": ["007", "8"],
    "\ufeffID;Word 1;Word 2\r\n 007 ; cat ; nan \r\n;;\r\n\r\n8;null;Dog": ["007", "8"],
    "word2\tid\tword1\nnan\tinst_1\tcat\nDog\tinst_2\tnull\n": ["inst_1", "inst_2"],
    'My pairs\n\nid,word1,word2,\n"a","cat","nan",\nb,null,Dog,\n': ["a", "b"],
    "007,cat,nan\n8,null,Dog\n": ["007", "8"],
    "inst_1\tcat\tnan\ninst_2\tnull\tDog\n": ["inst_1", "inst_2"],
    "cat,nan,1\nnull,Dog,2\n": ["1", "2"],
    "word1,word2\ncat,nan\nnull,Dog\n": ["0", "1"],
    "cat, nan\nnull, Dog\n": ["0", "1"],
    "Id, word1, word2\n4, cat, nan\n2, null, Dog\n": ["4", "2"],
    "pair,word1,word2\nx,cat,nan\ny,null,Dog\n": ["x", "y"],
    "source,target\ncat,nan\nnull,Dog\n": ["0", "1"],
    "cat nan\nnull Dog\n": ["0", "1"],
    "key,source,target\n5,cat,nan\n9,null,Dog\n": ["5", "9"],
}


@pytest.mark.parametrize("text", PAIRS)
def test_pair_layouts(text):
    pairs = read_pairs(write("p.csv", text))
    assert (pairs.ids, pairs.first, pairs.second) == (PAIRS[text], ["cat", "null"], ["nan", "Dog"])
    assert pairs.gold is None


@pytest.mark.parametrize(
    "text",
    [
        "id,word1,word2,sim\n1,a,b,1.5\n2,c,d,7\n",
        "word1,word2,similarity_score\na,b,1.5\nc,d,7\n",
        "word1,word2,how close\na,b,1.5\nc,d,7\n",
        "a;b;1,5\nc;d;7\n",
        "# Credit\n# Word 1\tWord 2\tHuman (mean)\na\tb\t1.5\nc\td\t7\n",
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\na\tb\tN\t1.5\t3.1\nc\td\tV\t7\t2.2\n",
        "a b 1.5\n# note\nc d 7\n",
    ],
)
def test_gold_scores(text):
    pairs = read_pairs(write("p.txt", text))
    assert (pairs.first, pairs.second, pairs.gold.tolist()) == (["a", "c"], ["b", "d"], [1.5, 7])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no word pairs"),
        ("id,word1,word2\n", "holds no word pairs"),
        ("id,word1,word2\n1,a,b\n2,c\n", "line 3: the word is missing"),
        ("id,word1,word2\n1,a,b\n2,c,d,e\n", "line 3: .* has 4"),
        ("word1,word2,score\na,b,1\nc,d,high\n", "line 3: the score 'high'"),
        ("a,b,c\nd,e,f\n", "which columns"),
        ("left,right\ncat,dog\n", "line 1: is this a header or a pair"),
        ("e,f,7\nc,d,8\n", "which columns"),
        ("a,b,7\nc,d,3\n", "which columns"),
    ],
)
def test_broken_or_ambiguous_pairs(text, message):
    with pytest.raises(InputError, match=message):
        read_pairs(write("p.csv", text))


def test_a_pair_is_never_taken_for_a_header():
    for first in ("cat,dog,", "cat,dog"):
        pairs = read_pairs(write("p.csv", f"{first}\n" + "man, ice cream,3.5\n" * 5))
        assert (pairs.ids[0], pairs.second[:2], pairs.gold[1]) == ("0", ["dog", "ice cream"], 3.5)
    assert read_pairs(write("p.csv", "p1,cat,dog\np2,id,ego\n")).first == ["cat", "id"]


def test_ids_are_kept_as_written_and_formulas_are_disarmed(cli, trained):
    write(
        "p.csv",
        'id,word1,word2\n007,CAT,cat\n=1+1,cat,nope\n-5,nope,cat\n"a,b",<UNK>,cat\n@x,dog,dog\n',
    )
    assert "3 have an unknown word" in cli("--intrinsic p.csv").out
    assert Path("outputs/intrinsic-predictions.csv").read_text().splitlines() == [
        "id,sim",
        "007,1.000000",
        "'=1+1,0.000000",
        "-5,0.000000",
        '"a,b",0.000000',
        "'@x,1.000000",
    ]
