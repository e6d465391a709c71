//! CUDA: the toolkit, the architectures to compile for, and whether the GPU at hand can run them.

use super::{Additions, Context, Devices, Hint, gpu};
use crate::{
    config::{FlagKind, Settings},
    model::{CompilerFamily, Error, Language, ProbeLifetime, Result},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::fmt;

const HINTS: [Hint; 3] = [
    Hint {
        phrase: "no kernel image is available",
        help: "the program wasn't compiled for this GPU: build with `cuda-native`",
    },
    Hint {
        phrase: "driver version is insufficient",
        help: "there is no NVIDIA driver here, or it is older than the CUDA toolkit; `--until install` builds without testing",
    },
    Hint {
        phrase: "unsupported GNU version",
        help: "this CUDA toolkit needs an older host compiler: name one in a toolchain",
    },
];

#[derive(Default)]
pub struct Toolkit {
    pub root: Option<Utf8PathBuf>,
    pub archs: Vec<Arch>,
}

/// Such as `90a-real`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arch {
    pub number: u32,
    /// `a` for one GPU's own features, `f` for its family's, or nothing.
    pub features: &'static str,
    /// `-real` for machine code alone, `-virtual` for PTX alone, or nothing for both.
    form: &'static str,
}

impl Arch {
    fn parse(typed: &str) -> Option<Self> {
        let (text, form) = match typed.strip_prefix("compute_") {
            Some(rest) => (rest, "-virtual"),
            None => {
                let text = typed.trim_start_matches("sm").trim_start_matches('_');
                ["-real", "-virtual", ""]
                    .into_iter()
                    .find_map(|form| Some((text.strip_suffix(form)?, form)))?
            }
        };
        let (digits, features) = ["a", "f", ""]
            .into_iter()
            .find_map(|letter| Some((text.strip_suffix(letter)?, letter)))?;
        let digits = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => digits.into(),
        };
        Some(Self { number: digits.parse().ok().filter(|number| *number >= 20)?, features, form })
    }

    fn runs_on(&self, gpu: u32) -> bool {
        let same_family = gpu / 10 == self.number / 10 && gpu >= self.number;
        match (self.features, self.form) {
            ("a", _) => gpu == self.number,
            ("f", _) | (_, "-real") => same_family,
            _ => gpu >= self.number,
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}{}", self.number, self.features, self.form)
    }
}

fn is_used(settings: &Settings) -> bool {
    !settings.cuda_archs.is_empty()
        || settings.kokkos_backends.contains("cuda")
        || settings.toolchain.compilers.contains_key(&Language::Cuda)
}

pub fn apply(context: &Context, additions: &mut Additions) -> Result<()> {
    let settings = context.settings();
    if !is_used(settings) {
        return Ok(());
    }
    additions.hints.extend(HINTS);
    additions.cuda = Some(Toolkit::default());
    let archs = architectures(context)?;
    let sets = settings.cuda_archs.iter().filter(|arch| arch.starts_with("all")).cloned();
    let list: Vec<String> = archs.iter().map(Arch::to_string).chain(sets).collect();
    if !list.is_empty() {
        additions.option("CMAKE_CUDA_ARCHITECTURES", list.join(";"));
    }
    additions.cuda = Some(Toolkit { root: None, archs: archs.clone() });
    prepare_tests(context, &archs, additions);

    let compiler = find_compiler(context)?;
    let identified =
        context.facts.compiler(context.environment, Language::Cuda, &[compiler.to_string()])?;
    additions.compilers.insert(Language::Cuda, (&compiler).into());
    additions.inputs.set("compiler.cuda", identified.describe());
    if identified.family != CompilerFamily::Nvcc {
        return Ok(());
    }
    if let Some(cxx) = context.cxx().filter(|_| {
        context.environment.get("CUDAHOSTCXX").is_none() && !context.cxx_is_named("nvcc_wrapper")
    }) {
        additions.env.insert("CUDAHOSTCXX".into(), cxx.argv[0].as_str().into());
    }
    let root = toolkit_root(context, &compiler);
    additions.option("CUDAToolkit_ROOT", &root);
    spell_out_for_old_cmake(context, &archs, additions);
    additions.cuda = Some(Toolkit { root: Some(root), archs: archs.clone() });
    check_supported(context, &compiler, &archs, &identified.version.to_string())
}

/// CMake refuses suffixes that are newer than itself, so nvcc is then told directly.
fn spell_out_for_old_cmake(context: &Context, archs: &[Arch], additions: &mut Additions) {
    let cmake = || context.facts.version(context.environment, "cmake");
    let is_older = |first: &[u32]| cmake().is_some_and(|cmake| !cmake.at_least(first));
    if !archs.iter().any(|arch| {
        !arch.features.is_empty()
            && is_older(if arch.features == "a" { &[3, 25, 1] } else { &[4, 1] })
    }) {
        return;
    }
    let flags = archs.iter().flat_map(|arch| {
        let name = format!("{}{}", arch.number, arch.features);
        let kinds = [("sm", "-virtual"), ("compute", "-real")]
            .into_iter()
            .filter(|(_, without)| arch.form != *without);
        kinds
            .map(move |(kind, _)| format!("--generate-code=arch=compute_{name},code={kind}_{name}"))
    });
    additions.add_flags(FlagKind::Compile(Language::Cuda), flags);
    let list = additions.options.insert("CMAKE_CUDA_ARCHITECTURES".into(), "OFF".into());
    additions.inputs.set("cuda.archs", list.unwrap_or_default());
}

/// A link to nvcc may lie on PATH, outside the toolkit. Conda's lies inside it.
fn toolkit_root(context: &Context, nvcc: &Utf8Path) -> Utf8PathBuf {
    let above = |program: &Utf8Path| program.ancestors().nth(2).unwrap_or(program).to_owned();
    let is_toolkit = context.facts.real_path(&above(nvcc).join("bin/ptxas")).is_some();
    context
        .facts
        .real_path(nvcc)
        .filter(|_| !is_toolkit)
        .map_or_else(|| above(nvcc), |real| above(&real))
}

fn find_compiler(context: &Context) -> Result<Utf8PathBuf> {
    if let Some(compiler) = context.compilers.get(&Language::Cuda) {
        return Ok(compiler.argv[0].clone().into());
    }
    let option = context
        .settings()
        .options
        .get("CUDAToolkit_ROOT")
        .and_then(|option| option.value.literal());
    let variables = ["CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"]
        .into_iter()
        .filter_map(|name| context.environment.get(name));
    let named = option.into_iter().chain(variables).map(|root| format!("{root}/bin/nvcc"));
    let mut candidates =
        named.chain(["nvcc", "/usr/local/cuda/bin/nvcc", "/opt/cuda/bin/nvcc"].map(String::from));
    candidates.find_map(|name| context.facts.program(context.environment, &name)).ok_or_else(|| {
        let help = "install one (https://developer.nvidia.com/cuda-downloads), then put its nvcc on PATH or set CUDAToolkit_ROOT";
        Error::input("there is no CUDA toolkit here: nvcc wasn't found").help(help).for_lack_of_a_package()
    })
}

fn architectures(context: &Context) -> Result<Vec<Arch>> {
    let settings = context.settings();
    let mut typed = settings.cuda_archs.clone();
    // Left to itself Kokkos would ask the GPU, and the answer wouldn't be in the key.
    if typed.is_empty() && super::kokkos::lacks_gpu_arch(context, "cuda") {
        typed.push("native".into());
    }
    let mut archs = Vec::new();
    for text in typed.iter().filter(|text| !matches!(text.as_str(), "all" | "all-major")) {
        let names = if text == "native" {
            gpu::archs(&gpu::nvidia(context.facts, context.environment))
        } else {
            vec![text.clone()]
        };
        if names.is_empty() {
            return Err(Error::input(
                "the CUDA architecture is to be this machine's, but nvidia-smi shows no GPU",
            )
            .help("name the architecture of the GPU that will run it, as in `cuda-80`"));
        }
        for name in names {
            let help = "write a compute capability, such as 80, 90a, 86-real or native";
            let arch = Arch::parse(&name).ok_or_else(|| {
                context.problem("cuda.archs", format!("`{name}` is no CUDA architecture"), help)
            })?;
            if !archs.contains(&arch) {
                archs.push(arch);
            }
        }
    }
    Ok(archs)
}

fn check_supported(
    context: &Context,
    nvcc: &Utf8Path,
    archs: &[Arch],
    version: &str,
) -> Result<()> {
    let ask = [nvcc.as_str(), "--list-gpu-code"];
    let Some(listing) =
        context.facts.output(context.environment, &ask, ProbeLifetime::WhileUnchanged)
    else {
        return Ok(());
    };
    let mut known: Vec<u32> = listing
        .lines()
        .filter_map(|line| Arch::parse(line.trim()))
        .map(|arch| arch.number)
        .collect();
    known.sort_unstable();
    known.dedup();
    let first_with = |features: &str| {
        if features == "a" {
            90
        } else if features == "f" {
            100
        } else {
            0
        }
    };
    let Some(wrong) = archs
        .iter()
        .find(|arch| !known.contains(&arch.number) || arch.number < first_with(arch.features))
    else {
        return Ok(());
    };
    let known: Vec<String> = known.iter().map(u32::to_string).collect();
    let help =
        format!("it takes {}; the suffix `a` starts at 90, and `f` at 100", known.join(", "));
    Err(context.problem(
        "cuda.archs",
        format!("CUDA {version} can't compile for the architecture {wrong}"),
        help,
    ))
}

fn prepare_tests(context: &Context, archs: &[Arch], additions: &mut Additions) {
    let Some(environment) = context.test_environment else { return };
    let gpus = gpu::nvidia(context.facts, environment);
    let usable = |gpu: &&gpu::Gpu| {
        archs.is_empty()
            || archs.iter().any(|arch| gpu.arch.parse().is_ok_and(|gpu| arch.runs_on(gpu)))
    };
    let ids: Vec<String> = gpus.iter().filter(usable).map(|gpu| gpu.id.clone()).collect();
    match (gpus.first(), ids.is_empty()) {
        (None, _) => {
            let caution =
                Error::input("there is no NVIDIA GPU here, so tests that need one will fail");
            additions.tests.caution =
                Some(caution.help("`--until install` builds without testing"));
        }
        (Some(gpu), true) => {
            let built: Vec<String> = archs.iter().map(Arch::to_string).collect();
            let message = format!(
                "code for the CUDA architecture {} can't run on this machine's GPU, which is {}",
                built.join(", "),
                gpu.arch
            );
            let help = format!(
                "build with `cuda-{}` or `cuda-native`, or stop before the tests with `--until install`",
                gpu.arch
            );
            additions.tests.obstacle = Some(context.problem("cuda.archs", message, help));
        }
        (Some(_), false) => {
            additions.tests.devices = Some(Devices { variable: gpu::NVIDIA_VISIBLE, ids })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_architecture_gives_cmakes() {
        for (typed, meant) in [
            ("80", "80"),
            ("sm_80", "80"),
            ("8.0", "80"),
            ("10.0f", "100f"),
            ("sm_90a-real", "90a-real"),
            ("compute_75", "75-virtual"),
        ] {
            assert_eq!(Arch::parse(typed).unwrap().to_string(), meant);
        }
        for wrong in ["8", "ampere", "8.00", "", "90b"] {
            assert_eq!(Arch::parse(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn machine_code_runs_on_its_own_family_and_ptx_on_anything_newer() {
        let runs = |arch: &str, gpu| Arch::parse(arch).unwrap().runs_on(gpu);
        assert!(runs("80", 90) && runs("80-real", 86) && runs("90a", 90) && runs("100f", 103));
        assert!(
            !runs("80-real", 90)
                && !runs("86-real", 80)
                && !runs("90a", 100)
                && !runs("100f", 120)
                && !runs("90", 80)
        );
    }
}
