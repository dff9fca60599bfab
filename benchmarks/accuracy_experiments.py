"""The accuracy experiments. Each trains on odd subjects, and yields metrics on the even ones."""

from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import perturbations

from kinedge import Recognizer
from kinedge.model.file import load_model, save_model
from kinedge.performer import Performer, Step
from kinedge_export.datasets.annotations import LabeledRecording, Span
from kinedge_export.datasets.formats.utd_mhad import ACTIONS
from kinedge_export.datasets.loading import load_dataset
from kinedge_export.evaluation.evaluate import evaluate_model
from kinedge_export.evaluation.scoring import merge_match_results
from kinedge_export.evaluation.summary import summarize
from kinedge_export.graphs.assembly import assemble_graph, extract_backbone
from kinedge_export.models.embedding_bank import decode_bank
from kinedge_export.models.prototype_head import HeadConfig, fit_prototypes
from kinedge_export.training.teach import teach
from kinedge_export.training.train import TrainingOptions, train

_UTD_A, _UTD_B = ([ACTIONS[n - 1] for n in ns] for ns in ((1, 3, 4, 9, 13), (2, 6, 12, 15, 24)))
FIVE_GESTURE_TASKS = {
    "A": ("utd-mhad", ("1", "3", "5"), _UTD_A),
    "B": ("utd-mhad", ("1", "3", "5"), _UTD_B),
    "K": ("kard", ("1", "3"), ("high_wave", "draw_x", "clap", "side_kick", "bend")),
    "One": ("utd-mhad", ("1",), _UTD_A),
}
# People in `daily` and `gait` really do these, so their events there are not false.
EVERYDAY_LABELS = {"walk", "bend", "sit_to_stand", "stand_to_sit", "sit_down", "stand_up"}
# The recordings of `daily` that are instances of a label, by the start of their file names.
INSTANCE_FILES = {
    "throw": "toss_paper",
    "toss_paper": "toss_paper",
    "lift_arms": "cheer",
    "drink": "drink",
    "phone_call": "phone",
}
ONE_ARMED_LABELS = ("high_wave", "horizontal_wave", "draw_x", "draw_tick", "high_throw")
SEATED_OR_STANDING = ("cheer", "drink", "eat", "guitar", "phone", "play_game", "read_book", "write")
EXERCISES = ("squat", "jumping_jack", "arm_curl")


@cache
def _load_directory(directory):
    samples = load_dataset([directory])
    if directory.name.startswith("utd_"):  # these label UTD-MHAD's actions by number, as a1 to a27
        names = {f"a{number}": label for number, label in enumerate(ACTIONS, 1)}
        return [
            make_clip(each.path, each.subject, names[get_label(each)], each.recording)
            for each in samples
        ]
    return samples


@dataclass(frozen=True)
class Context:
    data_directory: Path
    model_directory: Path
    recipe: str
    seed: int
    is_validation: bool
    """Test on training subjects that are held out, and never on the even ones."""

    def load_samples(self, name):
        return _load_directory(self.data_directory / name)

    def split_samples(self, name):
        period, test_remainder = (4, 3) if self.is_validation else (2, 0)
        return [
            [
                sample
                for sample in self.load_samples(name)
                if int(sample.subject) % period == remainder
            ]
            for remainder in (1, test_remainder)
        ]

    def train_model(self, name, samples, **options):
        path = self.model_directory / f"{name}-{self.recipe}-{self.seed}.kinedge"
        if not path.exists():
            save_model(
                train(samples, TrainingOptions(self.recipe, seed=self.seed, **options)).model, path
            )
        return load_model(path)

    def train_on_dataset(self, name, **options):
        """Return the model of the training subjects of dataset `name`, and the test samples."""
        training, test = self.split_samples(name)
        return self.train_model(name, training, **options), test

    def measure_false_event_rate(self, model):
        """Return false events an hour on `daily` and `gait`, or held-out `cmu` in validation."""
        labels = set(model.manifest.labels)
        if self.is_validation:
            samples = [each for each in self.load_samples("cmu") if int(each.subject) % 5 == 0]
        else:
            excluded = tuple(INSTANCE_FILES[label] for label in labels & INSTANCE_FILES.keys())
            samples = [*self.load_samples("daily"), *self.load_samples("gait")]
            samples = [each for each in samples if not each.path.name.startswith(excluded)]
        results = evaluate_model(model, samples, unscored=labels & EVERYDAY_LABELS).results
        count = sum(len(result.matches.false_positives) for result in results)
        return 3600 * count / sum(result.active_seconds for result in results)


def get_label(sample):
    return sample.spans[0].label


def measure_accuracy(model, samples):
    classify = Recognizer(model).classify
    return 100 * np.mean([classify(each.recording).label == get_label(each) for each in samples])


def match_events(model, samples, unscored=()):
    results = evaluate_model(model, samples, unscored=unscored).results
    return merge_match_results(result.matches for result in results)


def count_events(recognizer, recording, label=None):
    events = [event for frame in recording for event in recognizer.push(frame)]
    return sum(label in (None, event.label) for event in events + recognizer.finish())


def make_clip(name, subject, label, recording):
    start, end = recording.times[[0, -1]].tolist()
    return LabeledRecording(Path(name), subject, recording, (Span(label, start, end, whole=True),))


def degrade_samples(samples):
    rng = np.random.default_rng(0)
    return [perturbations.simulate_poor_tracker(sample, rng) for sample in samples]


def run_five_gestures(context, task, with_recordings=False):
    dataset, subjects, labels = FIVE_GESTURE_TASKS[task]
    samples = context.load_samples(dataset)
    training = [each for each in samples if each.subject in subjects and get_label(each) in labels]
    test = [each for each in samples if each.subject not in subjects]
    test = [each for each in test if int(each.subject) % 2 == context.is_validation]
    background = []
    if with_recordings:
        task += " with recorded background"
        background = [each for each in context.load_samples("cmu") if int(each.subject) % 5]
        background += context.load_samples("rocketbox")
    model = context.train_model(task, training, background=background)
    known = match_events(model, [each for each in test if get_label(each) in labels])
    unknown = match_events(model, [each for each in test if get_label(each) not in labels])
    yield f"{task}: recall, %", 100 * known.recall
    yield f"{task}: events per 100 unknown gestures", 100 * unknown.event_count / unknown.span_count
    yield f"{task}: false events an hour", context.measure_false_event_rate(model)


def run_utd(context):
    model, test = context.train_on_dataset("utd-mhad")
    yield "UTD-MHAD clips, %", measure_accuracy(model, test)
    yield "UTD-MHAD events found, %", 100 * match_events(model, test).recall
    yield "UTD-MHAD clips from a poor tracker, %", measure_accuracy(model, degrade_samples(test))
    yield "UTD-MHAD model: false events an hour", context.measure_false_event_rate(model)


def run_trackers(context):
    for source, target in [
        ("utd-mhad", "utd_webcam"),
        ("utd-mhad", "utd_rgbd"),
        ("utd_webcam",) * 2,
    ]:
        model, test = context.train_on_dataset(source)[0], context.split_samples(target)[1]
        yield f"Trained on {source}, {target} clips, %", measure_accuracy(model, test)
        yield (
            f"Trained on {source}, {target} events found, %",
            100 * match_events(model, test).recall,
        )


def run_kard(context):
    model, test = context.train_on_dataset("kard", lasting=("walk",))
    yield "KARD clips, %", measure_accuracy(model, test)
    yield "KARD events found, %", 100 * match_events(model, test).recall


def run_faults(context):
    (model, test), rng = (
        context.train_on_dataset("kard", lasting=("walk",)),
        np.random.default_rng(0),
    )
    gestures = [sample for sample in test if get_label(sample) in ONE_ARMED_LABELS]
    faults = {
        "no fault": lambda each: each,
        "idle arm unseen": lambda each: perturbations.hide_joints(
            each, "left_elbow", "left_wrist", "left_hand"
        ),
        "legs guessed upward": perturbations.point_legs_upward,
        "sides swapped in six frames": partial(perturbations.swap_sides, rng=rng),
    }
    for name, inject in faults.items():
        matches = match_events(model, map(inject, gestures))
        yield f"One-armed gestures found, {name}, %", 100 * matches.recall
        yield f"Other events in those {len(gestures)} clips, {name}", len(matches.false_positives)
    mirrored = match_events(model, map(perturbations.mirror_sample, gestures))
    yield f"Other labels for {len(gestures)} mirrored gestures", len(mirrored.false_positives)
    still = [perturbations.start_with_wrong_pose(sample, rng) for sample in test[::3]]
    yield (
        f"Events after a wrong first pose, in {len(still)} clips",
        match_events(model, still).event_count,
    )


def run_msrc(context):
    model, test = context.train_on_dataset("msrc12")
    matches = match_events(model, test)
    yield "MSRC-12 stream F1", matches.f1
    yield "MSRC-12 95th percentile of delay, s", np.quantile(matches.delays, 0.95)
    yield "MSRC-12 model: false events an hour", context.measure_false_event_rate(model)


def run_robustness(context):
    (model, test), rng = context.train_on_dataset("msrc12"), np.random.default_rng(0)
    changes = {
        "at 8 Hz": partial(perturbations.reduce_rate, rate_hz=8),
        "at 0.7 times the speed": partial(perturbations.change_speed, speed=0.7),
        "at 1.4 times the speed": partial(perturbations.change_speed, speed=1.4),
        "pitched by 15°": partial(perturbations.pitch_camera, degrees=15),
        "from a poor tracker": partial(perturbations.simulate_poor_tracker, rng=rng),
    }
    for name, change in changes.items():
        yield f"MSRC-12 stream F1 {name}", match_events(model, map(change, test)).f1


def run_utkinect(context):
    model, test = context.train_on_dataset("utkinect")
    yield "UTKinect stream F1", match_events(model, test, ("walk", "carry")).f1


def run_uiprmd(context):
    model, test = context.train_on_dataset("uiprmd")
    recognizer = Recognizer(model)
    for speed in (1, 2.5):
        errors = [
            count_events(
                recognizer, perturbations.change_speed(each, speed).recording, get_label(each)
            )
            - len(each.spans)
            for each in test
            if "incorrect" not in each.path.name
        ]
        yield (
            f"UI-PRMD sets counted within one, {speed} times the speed, %",
            100 * np.mean(np.abs(errors) <= 1),
        )
    yield "UI-PRMD model: false events an hour", context.measure_false_event_rate(model)


def run_counting(context):
    """Trained on five clips of each exercise from each of three generated people."""
    clips = [
        make_clip(f"{label}-{subject}-{index}", str(subject), label, recording)
        for subject in (1, 3, 5)
        for performer in [Performer(subject)]
        for label in EXERCISES
        for index in range(5)
        for recording in [performer.perform([Step(label, pause=0.3)]).recording]
    ]
    recognizer = Recognizer(context.train_model("exercises", clips))
    rng = np.random.default_rng([context.seed, context.is_validation])

    def count_set(subject, label, seconds, extents):
        script = ["idle", *(Step(label, seconds, extent, pause=0) for extent in extents), "idle"]
        return count_events(recognizer, Performer(subject).perform(script).recording, label)

    errors = []
    for index in range(90):
        extents = np.where(rng.random(10) < 0.25, 0.5, 1.0)  # half repetitions must not count
        count = count_set(2 * index, EXERCISES[index % 3], rng.uniform(1, 6), extents)
        errors.append(count - np.count_nonzero(extents == 1))
    yield "Generated sets of ten counted within one, %", 100 * np.mean(np.abs(errors) <= 1)
    counts = [count_set(subject, "squat", 1.2, [1.0] * 10) for subject in range(2, 22, 2)]
    yield "Of ten generated squats at 1.2 s, counted", np.mean(counts)


def run_activities(context):
    """Trained on generated people with their arms at rest, and tested on real, busy ones."""
    clips = [
        make_clip(f"{label}-{subject}-{seed}", str(subject), label, crop_recording(recording, 2, 7))
        for subject in (1, 3, 5)
        for seed in range(3)
        for label, script in {
            "standing": [Step("idle", 9)],
            "sitting": [Step("sit", 9, pause=0)],
        }.items()
        for recording in [Performer(subject, seed=seed).perform(script).recording]
    ]
    model = context.train_model("postures", clips, lasting=("sitting", "standing"))
    for label, suffix in (("sitting", "e01"), ("standing", "e02")):
        samples = [
            make_clip(each.path.name, each.subject, label, each.recording)
            for each in context.split_samples("daily")[1]
            if each.path.name.startswith(SEATED_OR_STANDING) and each.path.stem.endswith(suffix)
        ]
        accuracy = summarize(evaluate_model(model, samples)).activities.accuracy
        yield f"Time reported as the trained activity `{label}`, %", 100 * accuracy


def crop_recording(recording, start, end):
    rows = np.flatnonzero((recording.times >= start) & (recording.times <= end))
    people = [recording.people[row] for row in rows]
    return replace(
        recording, times=recording.times[rows], people=people, poses=recording.poses[rows]
    )


def run_teaching(context):
    (training, test), taught_labels = context.split_samples("utd-mhad"), ACTIONS[2::3]
    samples = [sample for sample in training if get_label(sample) not in taught_labels]
    base_model = context.train_model("utd-two-thirds", samples)
    for name, transform in (("", list), (" of a poor tracker", degrade_samples)):
        model, rng = base_model, np.random.default_rng(context.seed)
        for label in taught_labels:
            candidates = [sample for sample in training if get_label(sample) == label]
            thirds = np.array_split(np.arange(len(candidates)), 3)  # mostly three different people
            model = teach(
                model, label, transform([candidates[rng.choice(each)] for each in thirds])
            )
        taught = transform([sample for sample in test if get_label(sample) in taught_labels])
        others = transform([sample for sample in test if get_label(sample) not in taught_labels])
        yield (
            f"Nine actions taught from three clips{name}: clips, %",
            measure_accuracy(model, taught),
        )
        yield f"Taught actions{name}: events found, %", 100 * match_events(model, taught).recall
        loss = measure_accuracy(base_model, others) - measure_accuracy(model, others)
        yield f"Points lost by the other actions{name}", loss
        if not name:
            yield "Taught model: false events an hour", context.measure_false_event_rate(model)


def run_starter(context):
    yield (
        "Starter model: false events an hour",
        context.measure_false_event_rate(load_model("starter")),
    )


def run_without_ldmlt(context):
    """The head fitted again from the model's bank, with whitening alone and with LDMLT."""
    model, test = context.train_on_dataset("utd-mhad")
    bank, backbone = decode_bank(model.files), extract_backbone(model.files["step.onnx"])
    for name, config in (("without", HeadConfig(ldmlt_cycles=0)), ("with", HeadConfig())):
        head = fit_prototypes(bank, len(model.manifest.labels), config, np.random.default_rng(0))
        refitted = replace(model, files=assemble_graph(backbone, head)[1])
        yield f"UTD-MHAD clips {name} LDMLT, %", measure_accuracy(refitted, test)


EXPERIMENTS = {
    **{task: partial(run_five_gestures, task=task) for task in FIVE_GESTURE_TASKS},
    **{
        f"{task}_recorded": partial(run_five_gestures, task=task, with_recordings=True)
        for task in FIVE_GESTURE_TASKS
    },
    **{
        function.__name__.removeprefix("run_"): function
        for function in (
            *(run_utd, run_kard, run_msrc, run_uiprmd, run_utkinect, run_trackers, run_faults),
            *(run_robustness, run_counting, run_activities, run_teaching, run_starter),
            run_without_ldmlt,
        )
    },
}
