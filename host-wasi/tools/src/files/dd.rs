use crate::support::numbers::parse_size;
use crate::support::prelude::*;
use tellin_os::{STDOUT, SeekFrom};

pub const DD: Utility = utility!(
    dd,
    "Usage: dd [OPERAND]...
Copy blocks of a file.

Operands  if=FILE of=FILE bs=SIZE ibs=SIZE obs=SIZE count=N skip=N seek=N status=none|noxfer|progress
          conv=notrunc,ucase,lcase,swab,sync,excl,nocreat,fsync  iflag=fullblock,skip_bytes,count_bytes  oflag=append,seek_bytes"
);

/// Such as `2x3K`, or `5B` for a count of bytes.
fn product(text: &[u8]) -> Option<u64> {
    let factor = |text: &[u8]| parse_size(text).or_else(|| parse_size(text.strip_suffix(b"B")?));
    text.split(|&byte| byte == b'x')
        .try_fold(1u64, |product, text| product.checked_mul(factor(text)?))
}

async fn dd(cx: &mut Context, args: &Arguments) -> Outcome {
    const MAX_BLOCK: u64 = 256 << 20;
    const FLAGS: &str = "notrunc ucase lcase swab  sync excl nocreat fsync fdatasync noerror fullblock skip_bytes count_bytes append seek_bytes direct dsync";
    let value = |name: &str| {
        args.operands
            .iter()
            .rev()
            .find_map(|operand| operand.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
    };
    let is_known = |operand: &&Vec<u8>| {
        "if= of= bs= ibs= obs= count= skip= seek= status= conv= iflag= oflag="
            .split(' ')
            .any(|name| operand.starts_with(name.as_bytes()))
    };
    let flags = |name| {
        value(name)
            .into_iter()
            .flat_map(|list| list.split(|&byte| byte == b','))
    };
    if let Some(unknown) = args.operands.iter().find(|operand| !is_known(operand)) {
        usage!("unrecognized operand {}", quote_value(unknown));
    } else if let Some(unknown) = ["conv", "iflag", "oflag"]
        .into_iter()
        .flat_map(flags)
        .find(|flag| !FLAGS.split(' ').any(|known| known.as_bytes() == *flag))
    {
        usage!(
            "{}",
            cx.lacking(format!(
                "invalid conversion or flag: {}",
                quote_value(unknown)
            ))
        );
    }
    let has = |name, flag: &str| flags(name).any(|given| given == flag.as_bytes());
    let number = |name| {
        value(name)
            .map(|text| {
                product(text).ok_or_else(|| format!("invalid number: {}", quote_value(text)))
            })
            .transpose()
    };
    let (size, out_size) = (
        number("bs")?.or(number("ibs")?).unwrap_or(512),
        number("bs")?.or(number("obs")?).unwrap_or(512),
    );
    if !(1..=MAX_BLOCK).contains(&size) || out_size == 0 {
        fail!("a block must have from 1 to {MAX_BLOCK} bytes");
    }
    let in_bytes = |name, side, size: u64| {
        Ok::<_, String>(number(name)?.map(|count| {
            count.saturating_mul(
                if has(side, &format!("{name}_bytes"))
                    || value(name).is_some_and(|text| text.ends_with(b"B"))
                {
                    1
                } else {
                    size
                },
            )
        }))
    };
    let (mut skip, mut left, seek) = (
        in_bytes("skip", "iflag", size)?.unwrap_or(0),
        in_bytes("count", "iflag", size)?.unwrap_or(u64::MAX),
        in_bytes("seek", "oflag", out_size)?.unwrap_or(0),
    );
    let open = async |name, options, default| match value(name) {
        Some(path) => cx
            .os
            .open(path, options)
            .await
            .map_err(|error| format!("failed to open {}: {error}", quote(path))),
        None => Ok(default),
    };
    let options = OpenOptions {
        create: !has("conv", "nocreat"),
        exclusive: has("conv", "excl"),
        append: has("oflag", "append"),
        ..OpenOptions::WRITE
    };
    let (input, output, started) = (
        open("if", OpenOptions::READ, STDIN).await?,
        open("of", options, STDOUT).await?,
        cx.os.monotonic(),
    );
    if value("of").is_some() && !has("conv", "notrunc") && cx.os.fstat(output)?.is_file() {
        cx.os.truncate(output, seek)?;
    }
    if seek > 0 {
        cx.os.seek(output, SeekFrom::Start(seek))?;
    }
    let (mut block, mut reads, mut total) = (vec![0; size as usize], [0u64; 2], 0u64);
    // With `swab`, a byte whose partner is in the next block.
    let mut odd = Vec::new();
    if cx.os.seek(input, SeekFrom::Current(skip as i64)).is_ok() {
        skip = 0;
    }
    while left > 0 {
        let wanted = size.min(if skip > 0 { skip } else { left }) as usize;
        let mut count = cx.os.read(input, &mut block[..wanted]).await?;
        while has("iflag", "fullblock")
            && count < wanted
            && let more @ 1.. = cx.os.read(input, &mut block[count..wanted]).await?
        {
            count += more;
        }
        if count == 0 {
            break;
        } else if skip > 0 {
            skip -= count as u64;
            continue;
        }
        reads[usize::from(count < block.len())] += 1;
        if has("conv", "sync") {
            block[count..].fill(0);
            count = block.len();
        }
        has("conv", "ucase").then(|| block.make_ascii_uppercase());
        has("conv", "lcase").then(|| block.make_ascii_lowercase());
        let mut swapped = Vec::new();
        if has("conv", "swab") {
            swapped = [&odd, &block[..count]].concat();
            odd = swapped.split_off(swapped.len() & !1);
            swapped.chunks_mut(2).for_each(<[u8]>::reverse);
        }
        cx.os
            .write_all(
                output,
                if has("conv", "swab") {
                    &swapped
                } else {
                    &block[..count]
                },
            )
            .await
            .map_err(|error| {
                format!(
                    "error writing {}: {error}",
                    quote(value("of").unwrap_or(b"standard output"))
                )
            })?;
        (left, total) = (left - wanted as u64, total + count as u64);
        if size > 4096 {
            cx.os.yield_now().await
        } else {
            cx.breathe().await?
        }
    }
    cx.os.write_all(output, &odd).await?;
    if (has("conv", "fsync") || has("conv", "fdatasync") || has("oflag", "dsync"))
        && cx.os.fstat(output)?.is_file()
    {
        cx.os.sync(output)?;
    }
    let writes = if value("bs").is_some() {
        reads
    } else {
        [total / out_size, (total % out_size).min(1)]
    };
    let seconds = (cx.os.monotonic() - started).as_secs_f64().max(1e-6);
    if value("status") != Some(b"none") {
        cx.note(format!(
            "{}+{} records in\n{}+{} records out",
            reads[0], reads[1], writes[0], writes[1]
        ));
    }
    if !matches!(value("status"), Some(b"none" | b"noxfer")) {
        let sizes = [(1000u64, ["kB", "MB", "GB"]), (1024, ["KiB", "MiB", "GiB"])]
            .into_iter()
            .filter(|(base, _)| total >= *base)
            .map(|(base, units)| {
                let power = total.ilog(base).min(3);
                let amount = total as f64 / base.pow(power) as f64;
                format!(
                    "{amount:.0$} {1}",
                    usize::from(amount < 9.95),
                    units[power as usize - 1]
                )
            });
        let sizes = if total < 1000 {
            String::new()
        } else {
            format!(" ({})", sizes.collect::<Vec<_>>().join(", "))
        };
        cx.note(format!(
            "{total} byte{}{sizes} copied, {seconds:.6} s, {:.1} MB/s",
            if total == 1 { "" } else { "s" },
            total as f64 / seconds / 1e6
        ));
    }
    Ok(())
}
