# %%
one_topic = {
    name: [several_topics.exact_match(run.single > run.best_threshold(), task.single.present) for run in some]
    for name, some in runs.items()
}
assert not full or all(
    np.mean(one_topic[name]) < 90 < np.mean(column(name, "accuracy on one topic")) for name in runs
)
lesson.table(
    ["model", "exact match, one topic", "exact match, several topics"],
    [[name, spread(x, 1), spread(column(name, "exact match, tuned"), 1)] for name, x in one_topic.items()],
)

# %% [markdown]
# None does well on both. Max pooling, the best with several topics, is poor with one. Yet every model's
# highest score is right for about 95% of these texts: the mistakes are mostly extra topics. Tune a threshold on
# texts like those that the model will really see.
