//! A CUDA architecture such as `90a-real`: its spellings, and the GPUs that can run its code.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CudaArch {
    pub number: u32,
    pub features: Features,
    pub form: Form,
}

/// Code may use features that later GPUs don't promise to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Features {
    Common,
    /// The suffix `a` allows those of one GPU.
    OneGpu,
    /// The suffix `f` allows those of a GPU's family.
    Family,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The program holds machine code and PTX.
    Both,
    /// The program holds machine code alone.
    Real,
    /// The program holds PTX alone.
    Virtual,
}

impl Features {
    /// Returns the oldest architecture that takes the suffix.
    pub fn first_number(self) -> u32 {
        match self {
            Self::Common => 0,
            Self::OneGpu => 90,
            Self::Family => 100,
        }
    }
}

impl CudaArch {
    pub fn parse(typed: &str) -> Option<Self> {
        let (name, form) = split_form(typed);
        let (digits, features) = split_features(name);
        let number = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}").parse().ok()?,
            _ => digits.parse().ok()?,
        };
        if number < 20 {
            return None;
        }
        Some(Self { number, features, form })
    }

    /// Returns what follows `sm_` or `compute_` in nvcc's flags, such as `90a`.
    pub fn name(&self) -> String {
        let suffix = match self.features {
            Features::Common => "",
            Features::OneGpu => "a",
            Features::Family => "f",
        };
        format!("{}{suffix}", self.number)
    }

    pub fn runs_on(&self, gpu: u32) -> bool {
        if self.features == Features::OneGpu {
            gpu == self.number
        } else if self.features == Features::Family || self.form == Form::Real {
            gpu / 10 == self.number / 10 && gpu >= self.number
        } else {
            gpu >= self.number
        }
    }
}

fn split_form(typed: &str) -> (&str, Form) {
    if let Some(name) = typed.strip_prefix("compute_") {
        return (name, Form::Virtual);
    }
    let text = typed.trim_start_matches("sm").trim_start_matches('_');
    if let Some(name) = text.strip_suffix("-real") {
        (name, Form::Real)
    } else if let Some(name) = text.strip_suffix("-virtual") {
        (name, Form::Virtual)
    } else {
        (text, Form::Both)
    }
}

fn split_features(name: &str) -> (&str, Features) {
    if let Some(digits) = name.strip_suffix('a') {
        (digits, Features::OneGpu)
    } else if let Some(digits) = name.strip_suffix('f') {
        (digits, Features::Family)
    } else {
        (name, Features::Common)
    }
}

/// It is spelled as CMAKE_CUDA_ARCHITECTURES takes it.
impl fmt::Display for CudaArch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let suffix = match self.form {
            Form::Both => "",
            Form::Real => "-real",
            Form::Virtual => "-virtual",
        };
        write!(f, "{}{suffix}", self.name())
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
            assert_eq!(CudaArch::parse(typed).unwrap().to_string(), meant);
        }
        for wrong in ["8", "ampere", "8.00", "", "90b"] {
            assert_eq!(CudaArch::parse(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn machine_code_runs_on_its_own_family_and_ptx_on_anything_newer() {
        let runs = |arch: &str, gpu| CudaArch::parse(arch).unwrap().runs_on(gpu);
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
