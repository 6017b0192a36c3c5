import { FhevmType } from "@fhevm/hardhat-plugin";
import type { HardhatEthersSigner } from "@nomicfoundation/hardhat-ethers/signers";
import { expect } from "chai";
import type { Contract } from "ethers";
import { ethers, fhevm, network } from "hardhat";

describe("Fundraiser", () => {
  let fundraiser: Contract;
  let address: string;
  let alice: HardhatEthersSigner;
  let bob: HardhatEthersSigner;

  async function pledge(donor: HardhatEthersSigner, amount: number): Promise<void> {
    const input = await fhevm.createEncryptedInput(address, donor.address).add32(amount).encrypt();
    await (fundraiser.connect(donor) as Contract).pledge(input.handles[0], input.inputProof);
  }

  beforeEach(async () => {
    [alice, bob] = await ethers.getSigners();
    fundraiser = await ethers.deployContract("Fundraiser", [100]);
    address = await fundraiser.getAddress();
    await pledge(alice, 60);
  });

  it("shows a pledge to its donor alone", async () => {
    const handle: string = await fundraiser.pledges(alice);
    expect(await fhevm.userDecryptEuint(FhevmType.euint32, handle, address, alice)).to.equal(60);
    await expect(fhevm.userDecryptEuint(FhevmType.euint32, handle, address, bob)).to.be.rejected;
  });

  it("publishes an outcome that the contract can check", async () => {
    await pledge(bob, 40);
    await fundraiser.close();
    await expect(pledge(bob, 1)).to.be.revertedWithCustomError(fundraiser, "Closed");
    const { decryptionProof } = await fhevm.publicDecrypt([await fundraiser.reached()]);
    await expect(fundraiser.settle(false, decryptionProof)).to.be.reverted;
    await fundraiser.settle(true, decryptionProof);
    expect(await fundraiser.succeeded()).to.equal(true);
    expect(await fhevm.publicDecryptEuint(FhevmType.euint8, await fundraiser.raffle())).to.be.below(16);
  });

  it("forgets a pledge that the chain has reverted", async () => {
    const snapshot: string = await network.provider.send("evm_snapshot");
    await pledge(bob, 40);
    await network.provider.send("evm_revert", [snapshot]);
    await pledge(bob, 39);
    await fundraiser.close();
    expect(await fhevm.publicDecryptEbool(await fundraiser.reached())).to.equal(false);
  });
});
