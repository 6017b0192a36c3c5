import { FhevmType } from "@fhevm/hardhat-plugin";
import { expect } from "chai";
import type { Signer } from "ethers";
import { ethers, fhevm } from "hardhat";

describe("Points", () => {
  it("moves what the sender can afford, and nothing otherwise", async () => {
    const [alice, bob] = await ethers.getSigners();
    const token = await ethers.deployContract("Points", [1000]);
    const address = await token.getAddress();
    const balance = async (owner: Signer): Promise<bigint> =>
      fhevm.userDecryptEuint(FhevmType.euint64, await token.confidentialBalanceOf(owner), address, owner);

    for (const amount of [300, 701]) {
      const input = await fhevm.createEncryptedInput(address, alice.address).add64(amount).encrypt();
      await token["confidentialTransfer(address,bytes32,bytes)"](bob, input.handles[0], input.inputProof);
    }
    expect(await balance(alice)).to.equal(700);
    expect(await balance(bob)).to.equal(300);
  });
});
