# %%
wide = Improved(words=11, classes=11, conv_capsules=16).towers[0].between[0]
zhao_work = sum(work for _, work in costs["Zhao"].values())
assert wide.shape[0] == nets["Zhao"].primary_capsules  # so routing has as many children as in Zhao's network
lesson.say(f"""No. Routing now costs as much as in Zhao's network, and the new layer adds
    {wide.weight.data.size:,} multiply-adds. In all, that is {1 + wide.weight.data.size / zhao_work:.2f} times
    the work. The saving came only from having fewer capsules.""")
