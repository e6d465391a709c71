use super::scenario::Scenario;
use crate::{ecosystem, model::FakeFacts};

fn with_site_mpich(facts: FakeFacts) -> FakeFacts {
    facts.with_program("/site/bin/mpiexec", "HYDRA 4.3.0").with_program("/site/bin/mpicc", "")
}

#[test]
fn every_program_comes_from_the_chosen_install() {
    let app = Scenario::new("mpich").app();
    assert_eq!(app.option("MPI_CXX_COMPILER"), Some("/usr/bin/mpicxx.mpich"));
    assert_eq!(app.variable("MPIEXEC"), Some("/usr/bin/mpiexec.mpich"));
    assert_eq!(app.option("MPI_Fortran_COMPILER"), None);
    assert_eq!(app.additions.inputs.get("mpi"), Some("mpich 4.0.2"));
}

#[test]
fn a_plain_mpirun_on_path_leads_to_the_chosen_install() {
    let additions = Scenario::new("mpich").app().additions;
    let shim = &additions.support_files[&additions.path[0].join("mpirun")];
    assert_eq!(shim, "#!/bin/sh\nexec /usr/bin/mpiexec.mpich \"$@\"\n");
}

#[test]
fn the_systems_plain_names_are_the_last_resort() {
    let both = Scenario::new("mpich")
        .machine(|facts| facts.with_program("mpiexec", "HYDRA 4.0.2").with_program("mpicc", ""));
    assert_eq!(both.app().option("MPI_C_COMPILER"), Some("/usr/bin/mpicc.mpich"));
    let only_plain = both.machine(|facts| facts.without_program("mpiexec.mpich"));
    assert_eq!(only_plain.app().option("MPI_C_COMPILER"), Some("/usr/bin/mpicc"));
}

#[test]
fn a_prefix_names_an_install() {
    let app = Scenario::new("release").setting("mpi = '/site'").machine(with_site_mpich).app();
    assert_eq!(app.option("MPI_C_COMPILER"), Some("/site/bin/mpicc"));
    assert_eq!(app.additions.inputs.get("mpi"), Some("mpich 4.3.0"));
}

#[test]
fn a_prefix_without_an_mpi_is_refused() {
    let app = Scenario::new("release").setting("mpi = '/site'").app();
    assert_eq!(app.only_problem().message, "/site/bin has no working mpiexec and mpicc");
}

#[test]
fn a_name_may_be_spelt_as_its_makers_do() {
    let app = Scenario::new("release").setting("mpi = 'Open MPI'").app();
    assert_eq!(app.additions.inputs.get("mpi"), Some("openmpi 4.1.4"));
}

#[test]
fn an_unknown_name_is_refused() {
    let app = Scenario::new("release").setting("mpi = 'lam'").app();
    assert_eq!(app.only_problem().message, "unknown MPI `lam`");
}

#[test]
fn a_launcher_without_its_compiler_is_a_missing_package() {
    let app = Scenario::new("mpich").machine(|facts| facts.without_program("mpicc.mpich")).app();
    assert!(app.only_problem().lacks_a_package);
    assert_eq!(app.additions.inputs.get("mpi"), Some("mpich"));
}

#[test]
fn only_open_mpi_is_told_to_oversubscribe() {
    let name = "OMPI_MCA_rmaps_base_oversubscribe";
    assert_eq!(Scenario::new("openmpi").app().test_variable(name), Some("1"));
    assert_eq!(Scenario::new("mpich").app().test_variable(name), None);
}

#[test]
fn open_mpi_may_run_as_root_only_for_root() {
    let name = "OMPI_ALLOW_RUN_AS_ROOT";
    let scenario = Scenario::new("openmpi");
    assert_eq!(scenario.app().test_variable(name), None);
    assert_eq!(scenario.machine(FakeFacts::with_root_user).app().test_variable(name), Some("1"));
}

#[test]
fn a_banner_gives_the_setting() {
    assert_eq!(ecosystem::identify_mpi("mpiexec (OpenRTE) 4.1.4"), Some("openmpi"));
    assert_eq!(ecosystem::identify_mpi("HYDRA build details:"), Some("mpich"));
    assert_eq!(ecosystem::identify_mpi("Intel(R) MPI Library"), None);
}
