from sotopia_env.questions import Question, load_questions


def item(id, story, **ties):
    return Question(id=id, story=story, question="Why?", answer="So.", **ties)


def test_ties_join_through_other_questions_and_later_ones_rename_nothing():
    given = [
        item("a", "One.", family="f"),
        item("alone", ""),
        item("b", "Two.", family="g"),
        item("c", "Uno.", cluster_id="g"),
        item("d", "Two.", family="f"),
        item("apart", ""),
    ]
    joined = load_questions(given)
    assert [each.cluster for each in joined] == ["f", "alone", "f", "f", "f", "apart"]
    assert load_questions([*given, item("e", "One.", family="h")])[:-1] == load_questions(joined).items == joined.items


def test_a_file_joins_by_cluster_id_and_by_one_id_in_two_languages(tmp_path):
    rows = ("1,en,One.,", "1,es,Uno.,", "2,en,Two.,x", "3,es,Dos.,x", "4,en,Three.,")
    path = tmp_path / "mine.csv"
    path.write_text("id,language,story,cluster_id,question,answer\n" + "".join(f"{row},Why?,So.\n" for row in rows))
    clusters = [each.cluster for each in load_questions(path)]
    assert [clusters.index(each) for each in clusters] == [0, 0, 2, 2, 4]
