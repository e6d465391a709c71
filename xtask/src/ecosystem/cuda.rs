//! CUDA: the toolkit, the architectures to compile for, and whether the GPU at hand can run them.

use super::{
    additions::{Additions, CudaToolkit, Devices, Hint},
    context::Context,
    cuda_arch::{CudaArch, Features, Form},
    gpu, kokkos_archs,
    optional_inputs::OptionalInputs,
};
use crate::{
    config::{FlagKind, Settings},
    model::{CompilerFamily, Error, Language, ProbeLifetime, Result, Version},
};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;

const HINTS: [Hint; 3] = [
    Hint {
        phrase: "no kernel image is available",
        help: "the program wasn't compiled for this GPU: build with `cuda-native`",
    },
    Hint {
        phrase: "driver version is insufficient",
        help: "there is no NVIDIA driver here, or it is older than the CUDA toolkit; \
               `--until install` builds without testing",
    },
    Hint {
        phrase: "unsupported GNU version",
        help: "this CUDA toolkit needs an older host compiler: name one in a toolchain",
    },
];

pub const OPTIONAL: OptionalInputs = OptionalInputs {
    names: &["compiler.cuda", "options.CMAKE_CUDA_ARCHITECTURES", "options.CUDAToolkit_ROOT"],
    signs: &[
        "CUDA_ARCHITECTURES",
        "CMAKE_CUDA_COMPILER",
        "CUDAToolkit",
        "CUDACXX",
        "CUDAHOSTCXX",
        "nvcc",
    ],
    language: Some("CUDA"),
};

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
    // Later ecosystems must know that CUDA is in use, even if a step below fails.
    additions.cuda = Some(CudaToolkit::default());
    let archs =
        architectures(context).inspect_err(|problem| additions.tests.refuse_for(problem))?;
    let mut list: Vec<String> = archs.iter().map(CudaArch::to_string).collect();
    list.extend(settings.cuda_archs.iter().filter(|arch| arch.starts_with("all")).cloned());
    if !list.is_empty() {
        additions.option("CMAKE_CUDA_ARCHITECTURES", list.join(";"));
    }
    additions.cuda = Some(CudaToolkit { archs: archs.clone(), ..CudaToolkit::default() });
    prepare_tests(context, &archs, additions);

    let program = find_compiler(context)?;
    let compiler =
        context.facts.compiler(context.environment, Language::Cuda, &[program.to_string()])?;
    additions.compilers.insert(Language::Cuda, (&program).into());
    additions.inputs.set("compiler.cuda", compiler.describe());
    if compiler.family != CompilerFamily::Nvcc {
        return Ok(());
    }
    if let Some(cxx) = context.cxx()
        && context.environment.get("CUDAHOSTCXX").is_none()
        && !context.cxx_is_named("nvcc_wrapper")
    {
        additions.variable("CUDAHOSTCXX", cxx.argv[0].as_str());
    }
    let root = toolkit_root(context, &program);
    additions.option("CUDAToolkit_ROOT", &root);
    if archs.iter().any(|arch| is_too_new_for_cmake(context, arch)) {
        pass_archs_as_flags(&archs, additions);
    }
    let version = Some(compiler.version.clone());
    additions.cuda = Some(CudaToolkit { root: Some(root), version, archs: archs.clone() });
    check_supported(context, &program, &archs, &compiler.version)
}

/// CMake refuses a suffix that is newer than itself.
fn is_too_new_for_cmake(context: &Context, arch: &CudaArch) -> bool {
    let needed: &[u32] = match arch.features {
        Features::Common => return false,
        Features::OneGpu => &[3, 25, 1],
        Features::Family => &[4, 1],
    };
    let cmake = context.facts.version(context.environment, "cmake");
    cmake.is_some_and(|cmake| !cmake.at_least(needed))
}

fn pass_archs_as_flags(archs: &[CudaArch], additions: &mut Additions) {
    let mut flags = Vec::new();
    for arch in archs {
        let name = arch.name();
        if arch.form != Form::Virtual {
            flags.push(format!("--generate-code=arch=compute_{name},code=sm_{name}"));
        }
        if arch.form != Form::Real {
            flags.push(format!("--generate-code=arch=compute_{name},code=compute_{name}"));
        }
    }
    additions.add_flags(FlagKind::Compile(Language::Cuda), flags);
    let list = additions.options.insert("CMAKE_CUDA_ARCHITECTURES".into(), "OFF".into());
    additions.inputs.set("cuda.archs", list.unwrap_or_default());
}

/// A link to nvcc may lie on PATH, outside the toolkit. Conda's lies inside it.
fn toolkit_root(context: &Context, nvcc: &Utf8Path) -> Utf8PathBuf {
    let prefix_of = |program: &Utf8Path| program.ancestors().nth(2).unwrap_or(program).to_owned();
    let prefix = prefix_of(nvcc);
    if context.facts.real_path(&prefix.join("bin/ptxas")).is_some() {
        return prefix;
    }
    match context.facts.real_path(nvcc) {
        Some(real) => prefix_of(&real),
        None => prefix,
    }
}

fn find_compiler(context: &Context) -> Result<Utf8PathBuf> {
    if let Some(compiler) = context.compiler(Language::Cuda) {
        return Ok(compiler.argv[0].clone().into());
    }
    let mut candidates = Vec::new();
    if let Some(option) = context.settings().options.get("CUDAToolkit_ROOT")
        && let Some(root) = option.value.literal()
    {
        candidates.push(format!("{root}/bin/nvcc"));
    }
    for name in ["CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"] {
        if let Some(root) = context.environment.get(name) {
            candidates.push(format!("{root}/bin/nvcc"));
        }
    }
    candidates.extend(["nvcc", "/usr/local/cuda/bin/nvcc", "/opt/cuda/bin/nvcc"].map(String::from));
    for candidate in candidates {
        if let Some(nvcc) = context.facts.program(context.environment, &candidate) {
            return Ok(nvcc);
        }
    }
    let message = "there is no CUDA toolkit here: nvcc wasn't found";
    let help = "install one (https://developer.nvidia.com/cuda-downloads), \
                then put its nvcc on PATH or set CUDAToolkit_ROOT";
    Err(Error::input(message).help(help).for_lack_of_a_package())
}

fn architectures(context: &Context) -> Result<Vec<CudaArch>> {
    let mut typed = context.settings().cuda_archs.clone();
    // Left to itself Kokkos would ask the GPU, and the answer wouldn't be in the key.
    if typed.is_empty() && kokkos_archs::lacks_gpu_arch(context, "cuda") {
        typed.push("native".into());
    }
    let mut archs = Vec::new();
    for text in typed {
        let names = match text.as_str() {
            "all" | "all-major" => continue,
            "native" => native_archs(context)?,
            _ => vec![text],
        };
        for name in names {
            let Some(arch) = CudaArch::parse(&name) else {
                let message = format!("`{name}` is not a CUDA architecture");
                let help = "write a compute capability, such as 80, 90a, 86-real or native";
                return Err(context.problem("cuda.archs", message, help));
            };
            if !archs.contains(&arch) {
                archs.push(arch);
            }
        }
    }
    Ok(archs)
}

fn native_archs(context: &Context) -> Result<Vec<String>> {
    let archs = gpu::archs(&gpu::nvidia(context.facts, context.environment));
    if archs.is_empty() {
        let message = "the CUDA architecture is `native`, but nvidia-smi shows no GPU";
        let help = "name the architecture of the GPU that will run it, as in `cuda-80`";
        return Err(Error::input(message).help(help));
    }
    Ok(archs)
}

fn check_supported(
    context: &Context,
    nvcc: &Utf8Path,
    archs: &[CudaArch],
    version: &Version,
) -> Result<()> {
    let probe = [nvcc.as_str(), "--list-gpu-code"];
    let listing = context.facts.output(context.environment, &probe, ProbeLifetime::WhileUnchanged);
    let Some(listing) = listing else { return Ok(()) };
    let listed = listing.lines().filter_map(|line| CudaArch::parse(line.trim()));
    let known: BTreeSet<u32> = listed.map(|arch| arch.number).collect();
    for arch in archs {
        if known.contains(&arch.number) && arch.number >= arch.features.first_number() {
            continue;
        }
        let numbers: Vec<String> = known.iter().map(u32::to_string).collect();
        let message = format!("CUDA {version} can't compile for the architecture {arch}");
        let help =
            format!("it takes {}; the suffix `a` starts at 90, and `f` at 100", numbers.join(", "));
        return Err(context.problem("cuda.archs", message, help));
    }
    Ok(())
}

fn prepare_tests(context: &Context, archs: &[CudaArch], additions: &mut Additions) {
    let Some(environment) = context.test_environment else { return };
    let gpus = gpu::nvidia(context.facts, environment);
    let Some(first) = gpus.first() else {
        let caution = Error::input("there is no NVIDIA GPU here, so tests that need one will fail");
        additions.tests.caution = Some(caution.help("`--until install` builds without testing"));
        return;
    };
    let mut ids = Vec::new();
    for gpu in &gpus {
        let runs_here = |arch: &CudaArch| gpu.arch.parse().is_ok_and(|number| arch.runs_on(number));
        if archs.is_empty() || archs.iter().any(runs_here) {
            ids.push(gpu.id.clone());
        }
    }
    if !ids.is_empty() {
        additions.tests.use_devices(Devices { variable: gpu::NVIDIA_VISIBLE, ids }, gpus.len());
        return;
    }
    let built: Vec<String> = archs.iter().map(CudaArch::to_string).collect();
    let message = format!(
        "code for the CUDA architecture {} can't run on this machine's GPU, which is {}",
        built.join(", "),
        first.arch
    );
    let help = format!(
        "build with `cuda-{}` or `cuda-native`, or stop before the tests with `--until install`",
        first.arch
    );
    additions.tests.obstacle = Some(context.problem("cuda.archs", message, help));
}
