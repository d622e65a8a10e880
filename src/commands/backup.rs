//! `flowshift backup` and `flowshift restore`: a store as one file, which any Redis or cluster can take.
//!
//! The file is zstd with a checksum. Inside are a header line, then length-prefixed postcard pieces, then a length of 0.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use flowshift_runtime::Surroundings;
use flowshift_runtime::archive::has_archive;
use flowshift_runtime::store::{Durability, FORMAT_VERSION, Piece, RedisStore, Store};

use super::connect::RedisArgs;
use super::{Verdict, print_line};

const MAGIC: &str = "flowshift-store";
const LONGEST_HEADER: u64 = 64;

#[derive(clap::Args)]
pub struct Args {
    /// The backup
    file: PathBuf,
    #[arg(long, value_name = "URL")]
    redis: String,
    #[command(flatten)]
    store: RedisArgs,
}

pub async fn back_up(args: Args) -> anyhow::Result<Verdict> {
    // The store most in need of a copy is one on a Redis that could lose it.
    let store = RedisStore::existing(&args.redis, Durability::Relaxed).await?;
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&args.file);
    let file = file.with_context(|| format!("cannot create {}", args.file.display()))?;
    if let Err(failure) = write(&store, file).await {
        fs::remove_file(&args.file)?;
        return Err(failure);
    }
    print_line(format!("Saved the store to {}.", args.file.display()))?;
    if has_archive(&store).await? {
        print_line("Its archive is not in that file: back up the archive's database before anything runs again.")?;
    }
    Ok(Verdict::AllWell)
}

pub async fn restore(args: Args) -> anyhow::Result<Verdict> {
    let unreadable = || format!("cannot read {}", args.file.display());
    // Read twice, so that a damaged file leaves Redis as it was.
    read(&args.file)
        .and_then(|(_, mut pieces)| Ok(pieces.try_for_each(|piece| piece.map(drop))?))
        .with_context(unreadable)?;
    let (shape @ (_, partitions), pieces) = read(&args.file).with_context(unreadable)?;
    ensure!(
        args.store.partitions.is_none_or(|wanted| wanted == partitions),
        "the backup has {partitions} partitions, and keeps them"
    );
    RedisStore::restore(&args.redis, args.store.durability, shape, pieces).await?;
    // Opening upgrades an older format.
    args.store.open(&args.redis, Surroundings::default()).await?;
    print_line(format!("Restored the store from {}.", args.file.display()))?;
    if has_archive(&RedisStore::existing(&args.redis, args.store.durability).await?).await? {
        print_line(
            "It has an archive: restore the archive's database from the same moment, and run `flowshift doctor`.",
        )?;
    }
    Ok(Verdict::AllWell)
}

async fn write(store: &RedisStore, file: File) -> anyhow::Result<()> {
    let mut encoder = zstd::Encoder::new(file, 0)?;
    encoder.include_checksum(true)?;
    let mut out = BufWriter::new(encoder);
    writeln!(out, "{MAGIC} {} {}", store.format().await?, store.partitions())?;
    let mut write_record =
        |record: &[u8]| out.write_all(&(record.len() as u64).to_le_bytes()).and_then(|()| out.write_all(record));
    store.back_up(|piece| write_record(&postcard::to_stdvec(piece).map_err(io::Error::other)?)).await?;
    write_record(&[])?;
    Ok(out.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?.sync_all()?)
}

/// The version of the format and the number of partitions, and the pieces.
fn read(path: &Path) -> anyhow::Result<((u32, u16), impl Iterator<Item = io::Result<Piece>>)> {
    let mut input = BufReader::new(zstd::Decoder::new(File::open(path)?)?);
    let mut header = String::new();
    _ = input.by_ref().take(LONGEST_HEADER).read_line(&mut header);
    let [MAGIC, format, partitions] = header.split_whitespace().collect::<Vec<_>>()[..] else {
        bail!("it is not a backup that `flowshift backup` made");
    };
    let format: u32 = format.parse()?;
    ensure!(
        (1..=FORMAT_VERSION).contains(&format),
        "its format is version {format}, and this flowshift reads up to {FORMAT_VERSION}"
    );
    let mut next = move || {
        let (mut length, mut record) = ([0; 8], Vec::new());
        input.read_exact(&mut length)?;
        match u64::from_le_bytes(length) {
            // Reading to the end checks the checksum.
            0 => input.read_to_end(&mut record).map(|_| None),
            length => {
                input.by_ref().take(length).read_to_end(&mut record)?;
                postcard::from_bytes(&record).map(Some).map_err(io::Error::other)
            }
        }
    };
    Ok(((format, partitions.parse()?), std::iter::from_fn(move || next().transpose())))
}
