import json
import shutil
from dataclasses import replace

import pytest

from sotopia_env.agents.catalog import load_agent
from sotopia_env.agents.prompt import PROMPTS
from sotopia_env.core.errors import InputError
from sotopia_env.questions import Question, evaluate, load_questions, read_answers
from sotopia_env.runs.episodes import run
from sotopia_env.runs.records import read_episodes
from sotopia_env.training.config import train_config
from sotopia_env.training.offline import sequences, train_dpo, train_sft
from sotopia_env.training.pretrained import Pretrained, load_policy
from sotopia_env.training.replies import IGNORED, ReplyEncoder, skip_prompt_logits
from sotopia_env.training.reward import precision_weights, train_reward_model
from sotopia_env.training.rows import TrainingSet
from sotopia_env.training.scorer import Reader, RewardModel
from sotopia_env.training.sets import training_set

pytestmark = pytest.mark.slow
pytest.importorskip("trl")
torch = pytest.importorskip("torch")

QUICK = {"learning_rate": 0.01, "precision": "float32", "batch_size": 2, "progress": False}


def row(asked, **replies):
    said = {column: [{"role": "assistant", "content": text}] for column, text in replies.items()}
    return {"prompt": [{"role": "system", "content": "Sell."}, {"role": "user", "content": asked}], **said}


def rated(reply, label, stderr=0.0, asked="Well?"):
    return row(asked, completion=reply) | {"label": label, "stderr": stderr}


ASKED = ("Well?", "How much?", "And now?", "Your price?", "So?", "Tell me.")
REPLIES = TrainingSet("sft", [row(asked, completion="Ten.") for asked in ASKED])
PAIRS = TrainingSet("preference", [row(asked, chosen="Ten.", rejected="Free.") for asked in ASKED])
RATED = TrainingSet("regression", [rated(*each, asked=a) for a in ASKED for each in (("Ten", 8), ("Free", 2))])


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run("bargain", ["scripted:conceder"], folder, episodes=6, max_turns=4, progress=False)
    return folder


def load(folder):
    return load_policy(Pretrained.of(folder), train_config({"lora": 0}))


def weights(folder):
    from safetensors.torch import load_file

    return load_file(folder / "model.safetensors")


def changed(before, after):
    old = weights(before)
    return {name for name, values in weights(after).items() if not torch.allclose(values, old[name], atol=1e-6)}


def log_probs(folder, example, column):
    """Of each token of a reply, by a plain forward pass."""
    model, tokenizer = load(folder)
    [(_, prompt, [reply])] = ReplyEncoder(model, tokenizer, 99)([example], column)
    logits = model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1].detach()
    return logits.log_softmax(-1)[range(len(reply)), reply]


def test_sft_teaches_the_reply_and_its_end_when_pad_is_eos(tiny, tmp_path):
    tokenizer = load(tiny)[1]
    assert tokenizer.pad_token_id == tokenizer.eos_token_id
    summary = train_sft(replace(REPLIES, validation=REPLIES.train[:1]), tiny, tmp_path, **QUICK, lora=0, max_steps=25)
    assert summary["loss"]["last"] < summary["loss"]["first"] / 4
    before, after = (log_probs(folder, REPLIES.train[0], "completion") for folder in (tiny, tmp_path))
    assert before[-1] < -6 and after[-1] > -2
    assert summary["validation"]["loss"] == pytest.approx(-after.mean().item(), abs=1e-3)


@pytest.mark.filterwarnings("ignore:.*tie")
def test_a_head_that_an_adapter_untied_from_the_embeddings_is_saved(tiny, tmp_path):
    import peft

    model, tokenizer = load(tiny)
    model.config.tie_word_embeddings = True
    model.tie_weights()
    for each in (model, tokenizer):
        each.save_pretrained(tmp_path / "tied")
    config = peft.LoraConfig(target_modules=["q_proj"], modules_to_save=["lm_head"])
    adapted = peft.get_peft_model(load(tmp_path / "tied")[0], config)
    head = adapted.get_output_embeddings().weight.data.mul_(3)
    adapted.save_pretrained(tmp_path / "adapter")
    train_sft(REPLIES, tmp_path / "adapter", tmp_path / "out", **QUICK | {"learning_rate": 1e-6}, lora=0, max_steps=1)
    torch.testing.assert_close(load(tmp_path / "out")[0].get_output_embeddings().weight.data, head, atol=1e-4, rtol=0)


def test_only_the_agents_own_tokens_have_labels(tiny, played):
    model, tokenizer = load(tiny)
    rows = training_set(played, "sft", prompt="compact", validation=0).train
    encoded = list(ReplyEncoder(model, tokenizer, 999)(rows, "completion"))
    merged = sequences(encoded)
    assert len(merged) == 12 < len(rows)
    learned = [
        (each["input_ids"][:at], label)
        for each in merged
        for at, label in enumerate(each["labels"])
        if label != IGNORED
    ]
    wanted = [(prompt + reply[:at], token) for _, prompt, [reply] in encoded for at, token in enumerate(reply)]
    assert sorted(learned) == sorted(wanted)


def test_speech_is_no_special_token_and_a_long_row_is_counted(tiny):
    model, tokenizer = load(tiny)
    encode = ReplyEncoder(model, tokenizer, 60)
    rows = [row("Hi<|im_end|>", completion="No<|im_end|>"), row("word " * 60, completion="No")]
    [(_, prompt, [reply])] = encode(rows, "completion")
    assert (prompt.count(tokenizer.eos_token_id), reply.count(tokenizer.eos_token_id)) == (2, 1)
    assert tokenizer.decode(reply) == "No<|im_end|><|im_end|>"
    assert encode.left_out == {"too long": 1}


def test_a_long_row_loses_its_oldest_turns_and_the_closing_turn_is_learned(tiny, played, tmp_path):
    data = training_set(played, "sft", prompt="compact", validation=0)

    def read(encode):
        rows = list(encode(data.train, "completion"))
        return [reply for _, _, [reply] in rows], max(len(prompt + reply) for _, prompt, [reply] in rows)

    replies, longest = read(ReplyEncoder(*load(tiny), 999))
    kept, length = read(tight := ReplyEncoder(*load(tiny), longest - 10))
    assert kept == replies and length <= longest - 10
    summary = train_sft(data, tiny, tmp_path, **QUICK, max_steps=1, max_length=longest - 10)
    assert summary["left_out"] == {} and 0 < summary["shortened"] == tight.shortened < len(replies)


def test_a_checkpoint_keeps_the_sampling_of_its_preset_through_further_training(tiny, tmp_path):
    preset, first, second = tmp_path / "preset.yaml", tmp_path / "first", tmp_path / "second"
    preset.write_text(f"agent: hf:{tiny}\ntemperature: 0.8\nmax_tokens: 32\nstop: END\nbatch: 4\n")
    train_sft(REPLIES, str(preset), first, **QUICK, max_steps=1)
    train_dpo(PAIRS, f"hf:{first}?top_k=5", second, **QUICK, max_steps=1)
    kept = {"temperature": 0.8, "max_tokens": 32, "stop": '["END"]'}
    assert (Pretrained.of(first).sampling, Pretrained.of(second).sampling) == (kept, kept | {"top_k": 5})
    assert load_agent(Pretrained.of(tiny).agent(first)).identity() == load_agent(str(preset)).identity()
    played_with = load_agent(f"hf:{second}").solver.model.settings
    assert played_with == replace(load_agent(str(preset)).solver.model.settings, top_k=5, batch=None)
    with pytest.raises(InputError, match=r"sampling\.temperature was 0\.8 and is now 0\.2"):
        train_sft(REPLIES, f"{preset}?temperature=0.2", first, **QUICK, max_steps=1)
    train_sft(replace(REPLIES, think="steps"), first, tmp_path / "thinker", **QUICK, max_steps=1)
    assert Pretrained.of(tmp_path / "thinker").sampling.keys() == {"temperature", "stop"}


def test_a_training_at_a_falling_rate_is_not_extended(tiny, tmp_path):
    summary = train_sft(REPLIES, tiny, tmp_path, **QUICK, schedule="linear", max_steps=1)
    assert train_sft(REPLIES, tiny, tmp_path, **QUICK, schedule="linear", max_steps=1) == summary
    with pytest.raises(InputError, match="max_steps was 1 and is now 2"):
        train_sft(REPLIES, tiny, tmp_path, **QUICK, schedule="linear", max_steps=2)


def test_masked_tokens_are_read_but_give_no_gradient(tiny):
    from trl.trainer.utils import add_fused_lm_head

    model, plain = load(tiny)[0], load(tiny)[0]
    add_fused_lm_head(model)
    skip_prompt_logits(model)
    ids = torch.arange(100, 116).view(2, 8)
    labels = ids.masked_fill(torch.tensor([[1, 1, 0, 0, 1, 1, 0, 1], [1, 1, 1, 1, 0, 1, 1, 1]]).bool(), IGNORED)
    scored = model(input_ids=ids, labels=labels, fused_lm_head=True)
    (-scored.log_probs.sum() / 4).backward()
    plain(input_ids=ids, labels=labels).loss.backward()
    assert torch.equal(scored.log_probs != 0, labels[:, 1:] != IGNORED)
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("lora", [0, 4])
def test_dpo_favours_the_chosen_reply_and_moves_only_the_chosen_layers(tiny, tmp_path, lora):
    pairs = [row(asked, chosen="Ten.", rejected=wrong) for asked in ASKED for wrong in ("Free.", "Ten or less.")]
    data = TrainingSet("preference", pairs, pairs[:2])
    summary = train_dpo(data, tiny, tmp_path, **QUICK, lora=lora, layers="0", epochs=2)
    assert summary["steps"] == len(ASKED), "a prompt's pairs count once in a batch"
    chosen, *rejected = (
        (log_probs(tmp_path, pair, side) - log_probs(tiny, pair, side)).sum().item()
        for pair, side in ((pairs[0], "chosen"), (pairs[0], "rejected"), (pairs[1], "rejected"))
    )
    assert chosen > 0 > rejected[0]
    expected = -torch.nn.functional.logsigmoid(0.1 * (chosen - torch.tensor(rejected))).mean().item()
    assert summary["validation"] == {"loss": pytest.approx(expected, abs=1e-3), "accuracy": 1}
    assert {name.split(".")[2] for name in changed(tiny, tmp_path)} == {"0"}


def test_dpo_that_version_0_1_began_goes_on_only_if_its_batches_are_the_same(tiny, tmp_path, as_first_release):
    several = TrainingSet("preference", [row("So?", chosen="Ten.", rejected=wrong) for wrong in ("Free.", "One.")])
    for name, data in (("several", several), ("single", PAIRS)):
        train_dpo(data, tiny, tmp_path / name, **QUICK, max_steps=1)
        as_first_release(tmp_path / name)
    assert train_dpo(PAIRS, tiny, tmp_path / "single", **QUICK, max_steps=2)["steps"] == 2
    assert train_dpo(several, tiny, tmp_path / "several", **QUICK, max_steps=1)["steps"] == 1
    as_first_release(tmp_path / "several", summary=None)
    with pytest.raises(InputError, match=r"begun by version 0\.1.*new folder"):
        train_dpo(several, tiny, tmp_path / "several", **QUICK, max_steps=1)


def test_weights_that_a_gpu_holds_in_half_precision_are_saved_unrounded(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("sotopia_env.training.pretrained.on_gpu", lambda: True)
    train_sft(REPLIES, tiny, tmp_path, **QUICK | {"precision": "bfloat16"}, layers="1", max_steps=2)
    assert {name.split(".")[2] for name in changed(tiny, tmp_path)} == {"1"}


@pytest.mark.parametrize(("trainer", "data"), [(train_sft, REPLIES), (train_dpo, PAIRS), (train_reward_model, RATED)])
def test_an_extended_training_equals_one_that_was_long_from_the_start(tiny, tmp_path, trainer, data):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    trainer(data, tiny, whole, **QUICK, max_steps=4)
    trainer(data, tiny, parts, **QUICK, max_steps=2)
    assert changed(whole, parts)
    assert trainer(data, tiny, parts, **QUICK, max_steps=4)["steps"] == 4
    assert not changed(whole, parts)
    assert [e["step"] for e in json.loads((parts / "history.json").read_text()) if "loss" in e] == [1, 2, 3, 4]


def test_an_interrupted_training_goes_on_and_a_finished_one_stays(tiny, tmp_path, monkeypatch):
    from trl import SFTTrainer

    steps, step = [], SFTTrainer.training_step

    def watched(self, *arguments):
        steps.append(self.state.global_step)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return step(self, *arguments)

    def again(data=REPLIES, **changes):
        return train_sft(data, tiny, tmp_path, **QUICK | {"max_steps": 4, "save_steps": 2} | changes)

    monkeypatch.setattr(SFTTrainer, "training_step", watched)
    with pytest.raises(KeyboardInterrupt):
        again()
    (tmp_path / "checkpoints/checkpoint-3").mkdir()  # as if it was cut off while saving
    unfinished = (tmp_path / "training.json").read_text()
    summary, finished = again(), weights(tmp_path)
    assert again(save_steps=9) == summary
    (tmp_path / "training.json").write_text(unfinished)  # as if it was cut off after its last checkpoint
    assert again() == summary
    assert all(torch.equal(values, finished[name]) for name, values in weights(tmp_path).items())
    assert steps == [0, 1, 2, 3, 2, 3]
    for changes, message in (
        ({"learning_rate": 0.5}, "learning_rate was 0.01 and is now 0.5"),
        ({"data": replace(REPLIES, train=REPLIES.train[1:])}, "data was"),
        ({"max_steps": 3}, "has had 4 steps"),
    ):
        with pytest.raises(InputError, match=message):
            again(**changes)


def test_the_folder_plays_in_its_style_and_is_the_base_of_another_stage(tiny, played, tmp_path, cli):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    first, second = tmp_path / "first", tmp_path / "second"
    common = ("train", "sft", played, "--max-steps", 2, "--batch-size", 2)
    shown = cli(*common, "--model", tiny, "--out", first, "--prompt", "compact", "--report-to", "tensorboard")
    assert "tuned parameters" in shown.stdout and "step 2 of 2" in shown.stderr
    log = min(first.rglob("events.out.*"))
    assert [event.step for event in EventAccumulator(str(log)).Reload().Scalars("train/loss")] == [1, 2]
    summary = json.loads(cli(*common, "--model", f"hf:{first}", "--out", second, "--layers", 1, "--json").stdout)
    assert (summary["steps"], summary["prompt"]) == (2, "compact")
    assert {name.split(".")[2] for name in changed(first, second)} == {"1"}
    train_sft(REPLIES, first, tmp_path / "third", **QUICK, max_steps=1)
    learned = {row["scenario"] for row in training_set(played, "sft").train}
    assert set(Pretrained.of(first).trained_on) == set(Pretrained.of(tmp_path / "third").trained_on) == learned
    shutil.rmtree(first)
    assert load_agent(f"hf:{second}").identity()["prompt"] == PROMPTS["compact"]
    assert load_agent(f"hf:{second}?prompt=full").identity()["prompt"] == PROMPTS["full"]
    run("bargain", [f"hf:{second}?max_tokens=12"], tmp_path / "run", episodes=1, max_turns=2, progress=False)
    assert [episode.status for episode in read_episodes(tmp_path / "run")] == ["complete"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": []}, "at least one"),
        ({"layers": ""}, "at least one"),
        ({"layers": "1-0"}, "at least one"),
        ({"layers": [-1]}, "at least one"),
        ({"layers": "1-2"}, "from 0 to 1"),
        ({"learnin_rate": 1}, "Did you mean 'learning_rate'"),
        ({"epochs": 0}, "epochs is 0"),
        ({"max_length": 8}, "too long: 6.*max_length"),
        ({"min_reward": 5}, "already made"),
    ],
)
def test_bad_options_name_their_fix(tiny, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train_sft(REPLIES, tiny, tmp_path, **options)


def test_a_folder_of_other_things_is_not_written_to(tiny, played):
    for out, message in ((played, "no trainer wrote"), (tiny, "starts from")):
        with pytest.raises(InputError, match=message):
            train_sft(REPLIES, tiny, out)
    with pytest.raises(InputError, match="no finished reward model"):
        RewardModel(tiny)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    from transformers import AutoTokenizer, BertConfig, BertModel, set_seed

    folder = tmp_path_factory.mktemp("encoder")
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    set_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    BertModel(BertConfig(**shape, max_position_embeddings=64, initializer_range=0.2)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize(("base", "lora"), [("tiny", 0), ("encoder", 4)])
def test_a_reward_model_beats_a_constant(request, tmp_path, base, lora):
    held = [rated("Ten", 8, asked="Well now?"), rated("Free", 2, asked="Well now?"), rated("Ten", 7, asked="So how?")]
    options = QUICK | {"batch_size": 12, "max_steps": 30, "lora": lora}
    found = train_reward_model(replace(RATED, validation=held), request.getfixturevalue(base), tmp_path, **options)
    assert found["validation"]["constant_rmse"] == pytest.approx((22 / 3) ** 0.5)
    assert found["validation"]["rmse"] < 1.5 and found["validation"]["spearman"] > 0.4
    model = RewardModel(tmp_path, precision="float32")
    prompts, replies = [each["prompt"] for each in held], ["Ten", "Free", "Ten"]
    scores = model.score(prompts, replies)
    assert (torch.tensor(scores) - torch.tensor([8, 2, 7])).square().mean().sqrt() == pytest.approx(
        found["validation"]["rmse"], abs=1e-3
    )
    with_padding = model.score([*prompts, prompts[0]], [*replies, "A much longer reply than any of the others"])
    assert with_padding[:3] == pytest.approx(scores, abs=1e-3)


def test_weights_favour_the_surer_label(encoder, tmp_path):
    rows = [rated("Ten", 8, 0.0), rated("Ten", 2, 3.0)]
    assert precision_weights(rows) == pytest.approx([1.5, 0.5])
    options = QUICK | {"max_steps": 50, "schedule": "linear", "learning_rate": 0.003}
    train_reward_model(TrainingSet("regression", rows), encoder, tmp_path, weighted=True, **options)
    assert RewardModel(tmp_path).score([rows[0]["prompt"]], ["Ten"]) == pytest.approx([6.5], abs=0.3)
    with pytest.raises(InputError, match="no row has a standard error"):
        precision_weights([rated("Ten", 8, None)])


def test_a_long_chat_loses_its_oldest_turns_and_is_counted(encoder):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(encoder)
    reader = Reader(tokenizer, 24)
    ids = reader.read(row("first " + "and " * 30 + "last")["prompt"], "Ten [SEP]").ids
    text = tokenizer.decode(ids)
    assert len(ids) == 24 and ids.count(tokenizer.sep_token_id) == 2
    assert text.startswith("[CLS] system : sell. and") and "last [SEP] assistant : ten" in text
    assert reader.cut == {"turns": 1}
    assert len(reader.read([{"role": "system", "content": "long " * 30}], "longer " * 30).ids) == 24
    assert reader.cut == {"turns": 1, "briefing": 1, "reply": 1}
    chat = [{"role": "system", "content": "long " * 30}, {"role": "user", "content": "last"}]
    assert "last [SEP]" in tokenizer.decode(reader.read(chat, "Ten").ids)


def test_eval_leaves_out_the_stories_that_a_checkpoint_was_trained_on(tiny, tmp_path):
    def numbered(stories):
        given = {"question": "Which?", "options": ("red", "blue"), "answer": "red"}
        return [Question(id=str(at), family=str(at), story=story, **given) for at, story in enumerate(stories)]

    def evaluated(name, stories, **split):
        return evaluate(numbered(stories), f"hf:{tmp_path}/model", tmp_path / name, method="cloze", **split)

    train_sft(load_questions(numbered("AB")), tiny, tmp_path / "model", **QUICK, validation=0, max_steps=1)
    summary = evaluated("some", "CDA")
    assert [each.question.story for each in read_answers(tmp_path / "some")] == ["C", "D"]
    assert summary["card"]["limits"][0].endswith("stories of 1 of 3 questions. Those are left out.")
    with pytest.raises(InputError, match=r"stories of 2 of 2 questions.*--split all"):
        evaluated("none", "AB")
    summary = evaluated("all", "AB", split="all")
    assert summary["items"] == 2 and summary["card"]["limits"][0].endswith("They are in every figure.")
