pub fn run(_: &super::Bench) -> anyhow::Result<()> {
    anyhow::bail!("there is no such benchmark")
}
